"""Small files of the kinds that other tools' users have reported as misread, each with its right result."""

import json
from pathlib import Path

import pytest

CASES = Path(__file__).parents[1] / "cases"
GERMAN = (
    "der zug kam pünktlich an .|es regnete den ganzen tag .|"
    "niemand wartete am gleis .|die stadt schlief noch ."
)


@pytest.mark.parametrize(
    "case", json.loads((CASES / "cases.json").read_text("utf-8")), ids=lambda case: case["kind"]
)
def test_case(rsv, case, tmp_path, monkeypatch):
    """The last step prints all of `present` and none of `absent`. Ambiguous input may get `or_message`."""
    monkeypatch.chdir(CASES)
    for step in case.get("steps") or [case["args"]]:
        result = rsv(*(argument.format(file=case["file"], out=tmp_path / "out") for argument in step))
        if "or_message" in case and case["or_message"] in result.err.replace(case["file"], ""):
            return
        assert result.status == 0, result.err
    assert [text for text in case["present"] if text not in result.out] == []
    assert [text for text in case["absent"] if text in result.out] == []


@pytest.mark.parametrize(
    ("arguments", "sentences"),
    [
        (
            "reviews.csv",
            'the soup was hot , and the bread " very " fresh .|the table was sticky .|good coffee here .',
        ),
        ("reviews.csv --text-field label", "positive|negative|positive"),
        ("leipzig-sentences.txt", GERMAN),
        ("leipzig-sentences.txt --text-field 2", GERMAN),
        (
            "tweets-with-entities.jsonl --strip-html",
            'tea & cake at noon , we \'re happy < <num>|she said " yes " today',
        ),
        ("cirrus-content.json", "the mill grinds wheat .|the pond feeds the mill ."),
        ("token-lists.jsonl --text-field tokens", "the ferry leaves at dawn .|we board early ."),
        ("array-of-strings.json", 'the café opens at noon .|it closes late .|nobody said " no " to that .'),
        ("array-of-objects.json", "the kettle boils .|tea is ready ."),
        ("conll2003-columns.txt", "the ferry left oslo .|it rained ."),
        ("saved-page.html", "the shop is open ."),
        ("n-best-trees.txt", "the dog barked .|the cat slept ."),
        ("UD_English-X", "dogs bark"),
        ("one-text.zip", "the river runs past the mill and the mill turns"),
    ],
)
def test_the_text_and_nothing_else(rsv, arguments, sentences):
    name, *flags = arguments.split()
    result = rsv("tokenize", CASES / name, *flags)
    assert (result.status, result.out.splitlines()) == (0, sentences.split("|"))


@pytest.mark.parametrize(
    ("name", "status", "flag"),
    [("tweets-with-entities.jsonl", 0, "--strip-html"), ("wet.paths.gz", 2, "--files-from")],
)
def test_the_message_names_the_flag(rsv, name, status, flag):
    result = rsv("tokenize", CASES / name)
    assert result.status == status
    assert flag in result.err


@pytest.mark.parametrize(
    ("name", "warning"),
    [("vectors-tab-word.vec", "blank"), ("cut-utf8-small.bin", "broken character"), ("vectors.vec.zip", "")],
)
def test_files_of_vectors(rsv, name, warning):
    result = rsv("neighbors", CASES / name, "king", "--top", 1000)
    assert result.status == 0
    assert "queen" in result.out
    assert warning in result.err if warning else not result.err


def test_pairs_with_the_count_first(rsv, tmp_path):
    pairs = CASES / "pairs-count-first.csv"
    result = rsv(
        "tailor", CASES / "tiny.vec", pairs, "-o", tmp_path / "out", "--rank", 2, "--json", "--quiet"
    )
    assert '"pairs": 8851.0' in json.dumps(json.loads(result.out))


@pytest.mark.parametrize(
    ("arguments", "sentences"),
    [
        ("turkish-sentence-start.txt", "insan suyu sever .|her insan iyi uyur .|iyi günler ."),
        (
            "apostrophes-english.txt",
            "the baker did n't open .|the baker did n't close .|it 's late and it 's cold .",
        ),
        ("ligatures-from-pdf.txt", "the first office on this floor is the first office ."),
        ("hebrew-ascii-gershayim.txt", 'המנכ"ל קרא את הדו"ח בבוקר .'),
        ("persian-digits.txt", "او <num> کتاب و <num> دفتر خرید ."),
        ("german-z-b.txt --language de", "wir kaufen obst , z. b. birnen und pflaumen ."),
        ("russian-stress-wiki.xml", "берёза — дерево .|это дерево растёт у реки ."),
        ("wiki-ru-cat-alias.xml", "река течёт на север ."),
        ("wiki-sr-converter-entity.xml", "стаза је дуга пет миља укупно ."),
        (
            "wiki-fr-templates.xml",
            "le jardin sec date du xve siècle .|"
            "le sentier monte à <num> m et compte <num> marches depuis le <num> mai <num> .",
        ),
        ("wikiextractor-table-rows.txt", "club|the club won twice ."),
    ],
)
def test_spelling_languages_and_wikis(rsv, arguments, sentences):
    name, *flags = arguments.split()
    result = rsv("tokenize", CASES / name, *flags)
    assert (result.status, result.out.splitlines(), result.err) == (0, sentences.split("|"), "")
