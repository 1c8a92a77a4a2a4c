import re

import mwparserfromhell
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rsv_stream import RsvError
from rsv_stream.corpus.readers.wikipedia import template_table
from rsv_stream.corpus.wikitext.strip import Stripper
from rsv_stream.settings import Settings
from tests.corpus.wikitext.oracle import strip

SHOWN = {
    "en": [
        ("The {{nihongo|tea house|茶室}} by the {{lang|fr|vieux port}}.", "The tea house by the vieux port."),
        ("{{convert|3|km|mi}}, {{Convert|1,278|km2|0|abbr=on}}", "3 km, 1,278 km2"),
        (
            "{{cvt|3|to|5|m|ft}} or {{convert|6|ft|2|in}} or {{convert|9|ha|km2|1}}",
            "3 to 5 m or 6 ft 2 in or 9 ha",
        ),
        ("1990{{ndash}}95{{citation needed|date=May}}, ''Mir''{{'s}} end", "1990–95, Mir's end"),
        ("{{ Nowrap | {{lang-de|link=no|[[Haus|Häuser]]}} {{small|1=a=b}} }}", "Häuser a=b"),
        ("{{As_of|2008}}, {{nihongo||茶|cha}} {{lang|fr}} {{infobox|a={{lang|fr|b}}}}", "as of 2008, cha"),
        ("{{nowrap|* a<ref>b|c</ref>}} {{USS|Hornet|CV-12}}", "* a USS Hornet"),
    ],
    "fr": [
        ("au {{s-|XV}}, le {{1er}} mai, {{Unité|900|m}}", "au XVe siècle, le 1er mai, 900 m"),
        ("{{unite\u0301|9|m}} [[Cate\u0301gorie:Monts]]", "9 m"),
        ("{{formatnum:1200}} le {{date|4|mai|1921|en France}}", "1200 le 4 mai 1921"),
        ("{{Lien|langue=en|trad=Mill|fr=Moulin}} {{citation|oui}}", "Moulin « oui »"),
    ],
    "de": [('({{enS|mill}}) auf {{Höhe|512|DE-NHN}}: {{"|Text=Ja}}', "(mill) auf 512 m: „Ja“")],
    "es": [
        ("el {{siglo|XV||s}}, {{fecha|4|mayo|1921}}, {{esd|3 km}}", "el siglo XV, 4 de mayo de 1921, 3 km")
    ],
    "ru": [("{{Нп5|Мельница|мельницы|en|Mill}}{{-}}{{lang-en|mill}}, {{число|12}}", "мельницы — mill, 12")],
    "vi": [("{{convert|3|km}} {{circa|1900}} {{unité|3|m}}", "3 km c. 1900")],
}


@pytest.mark.parametrize(("language", "page", "text"), [(key, *row) for key in SHOWN for row in SHOWN[key]])
def test_common_templates_keep_their_text(language, page, text):
    assert strip(page, templates=template_table(language, Settings())) == text


def test_the_first_rules_keep_none():
    assert strip("a {{nowrap|b}} c", templates=template_table("en", Settings(token_rules=1))) == "a c"


def test_a_users_table_extends_and_overrides(tmp_path):
    path = tmp_path / "templates.toml"
    path.write_text('"Taxon|Ärt" = "{name|1}[ ({year#})]"\nNowrap = ""\n', "utf-8-sig")
    settings = Settings(templates=path)
    path.unlink()
    assert Settings(templates=list(settings.templates)) == settings
    page = "{{taxon|Felis|year=1758}} {{ärt|name=Canis|year=?}} {{nowrap|no}} {{small|yes}}"
    assert strip(page, templates=template_table("en", settings)) == "Felis (1758) Canis yes"


@pytest.mark.parametrize(
    "table",
    [{"a": "{1"}, {"a": "[[{1}]]"}, {"a": "{}"}, {"a": "{1#2}"}, {"en": {"a": ""}}, "missing.toml", 3],
)
def test_a_bad_table_is_refused(table):
    with pytest.raises(RsvError, match="--templates must be"):
        Settings(templates=table)


ARGUMENTS = st.lists(
    st.sampled_from(["a", "b ", "|", "|", "k=", " 2 = ", "[[c|d]]", "{{t|e|f}}"]), max_size=9
)


@given(ARGUMENTS.map("".join), st.sampled_from(["1", "2", "k"]))
def test_arguments_are_those_that_mwparserfromhell_finds(arguments, name):
    page, inner = "{{x|" + arguments + "}}", {"t": "{2}"}
    template = mwparserfromhell.parse(page).filter_templates()[0]
    value = str(template.get(name).value) if template.has(name) else ""
    assert strip(page, templates={"x": f"{{{name}}}", **inner}) == strip(f"<b>{value}", templates=inner)


GROWING = {"a": "{1}{1} é{*}[{2#}]", "b-*": "語" * 90, "c:": "{0}{1}"}
PIECES = ["{{a|", "{{a|", "{{b-x}}", "{{c:", "}}", "}}", "{", "}", "|", "=", "[[", "]]", "語", "5", " ", "\n"]


@given(st.lists(st.lists(st.sampled_from(PIECES), max_size=60).map("".join).map(str.encode), max_size=5))
def test_patterns_that_grow_stay_within_their_page(pages):
    stripper = Stripper(templates=GROWING)
    text = stripper.strip(pages).text
    assert text == b"".join(stripper.strip([page]).text for page in pages)
    assert not re.search(r"[\x00-\x09\x0b-\x1f]", text.decode())


def test_growth_and_nesting_are_bounded():
    page = "{{a|" * 19 + "word" + "}}" * 19 + " end"
    assert len(strip(page, templates=GROWING)) < 3 * len(page) + 256
    assert strip("{{t|" * 20 + "word" + "}}" * 20, templates={"t": "{1}"}) == "word"
    assert strip("{{t|" * 21 + "word" + "}}" * 21, templates={"t": "{1}"}) == ""
