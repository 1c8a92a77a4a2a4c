import base64
import re

import lxml.etree
import lxml.html
import pytest

from rsv_stream import Study
from tests.studies.corpora import records

ATTACK = '<script>alert(1)</script><img src="x">'


@pytest.fixture(scope="module")
def study(trained):
    documents = [
        {"text": each["text"].replace("bank", "<i>bank"), "side": ATTACK * (each["year"] >= 1950) + "$x"}
        for each in records()
    ]
    return Study(trained(documents, tokenizer="tests.studies.corpora:by_spaces"), by="side", quiet=True)


def chart_of(section):
    (source,) = section.xpath(".//img/@src")
    return lxml.etree.fromstring(base64.b64decode(source.removeprefix("data:image/svg+xml;base64,")))


def test_the_page_shows_users_text_as_text_and_loads_nothing(study, tmp_path):
    study.write_page(tmp_path / "page.html", study.change(top=3))
    page = lxml.html.parse(tmp_path / "page.html").getroot()
    assert not page.xpath("//script | //i | //link | //@src[not(starts-with(., 'data:'))]")
    assert page.xpath("//table//a/text()") == page.xpath("//section/h2/text()")
    assert {link[1:] for link in page.xpath("//@href")} == set(page.xpath("//@id"))
    section = page.xpath("//section")[0]
    assert section.xpath(".//h3/text()") == ["$x", ATTACK + "$x"]
    assert {"$x", ATTACK[:24]} <= set(chart_of(section).itertext())
    assert set(section.xpath(".//mark/text()")) == {"<i>bank"}


def test_periods_are_a_line_in_a_band(run, rsv, tmp_path):
    rsv(
        "change",
        run,
        "--by",
        "year",
        "--cuts",
        "1925,1950",
        "--word",
        "bank",
        "--html",
        tmp_path / "page.html",
    )
    chart = chart_of(lxml.html.parse(tmp_path / "page.html"))
    heights = [float(y) for y in chart.xpath("//*[@id='distances']//@y")]
    band = [float(y) for y in re.findall(r"[ML] \S+ (\S+)", chart.xpath("//*[@id='band']//@d")[0])]
    assert heights[2] < min(heights[:2]) and max(band) - min(band) > heights[0] - heights[2]


def test_results_become_a_data_frame_and_a_table_of_text(study):
    changes = study.change(top=2)
    frame = changes.to_pandas()
    assert (
        list(frame["word"]) == [each.word for each in changes]
        and frame["counts.$x"][0] == changes[0].counts["$x"]
    )
    for results in (changes, study.usage("<i>bank")):
        table = lxml.html.fromstring(results._repr_html_())
        assert not table.xpath("//script | //img | //i") and table.xpath("tr[2]/td[1]/text()") == ["<i>bank"]


@pytest.mark.parametrize("line", ["report -o", "change --by party --word bank --html"])
def test_a_page_replaces_only_an_earlier_page(run, rsv, tmp_path, line):
    name, *options = line.split()
    (notes := tmp_path / "notes.html").write_text("mine")
    for kept in (run.parent / "in.jsonl", notes):
        before, result = kept.read_bytes(), rsv(name, run, *options, kept)
        assert result.status == 2 and "--overwrite" in result.err and kept.read_bytes() == before
    assert rsv(name, run, *options, notes, "--overwrite").status == 0
    assert notes.read_text("utf-8").startswith("<!doctype html>") and str(run.parent) not in notes.read_text(
        "utf-8"
    )
