import base64
import html
import itertools
import json
import math
import os
import random
import re
import shutil
import subprocess
from importlib import resources

import fsspec
import numpy as np
import pytest

import rsv_stream
from rsv_stream.evaluation import report
from tests.conftest import skip_outside_ci

ODD = [
    "</script>",
    "<!--<script>",
    "<b>bold</b>",
    "$x$",
    r"$\frac$",
    "$data",
    "&amp;",
    '"',
    "__proto__",
    "東京",
]
WORDS = [*ODD, "café", "<num>", "\x1b[31m", *(f"word{letter}" for letter in "abcdefghijklmnopq")]
CHROMIUM_FLAGS = [
    *["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"],
    *["--disable-component-update", "--disable-sync"],
    *(["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []),
]
# Opens the unchanged report in a frame, uses it as a reader would, and prints what it shows.
READER = """<meta charset="utf-8"><iframe src="report.html"></iframe><pre id="seen"></pre><script>
onload = () => {
  const page = frames[0].document, box = page.querySelector("input");
  const all = (selector) => [...page.querySelectorAll(selector)];
  const list = () => all("#neighbours li").map((item) => [...item.children].map((part) => part.textContent));
  const type = (word) => { box.value = word; box.dispatchEvent(new Event("input")); return list(); };
  const seen = { typed: TYPED.map(type), note: page.querySelector("#note").textContent };
  type("worda");
  page.querySelector("#neighbours button").click();
  seen.clicked = [box.value, list()];
  seen.map = all("#map text, #map title").map((label) => label.textContent);
  const own = page.querySelector("#map-words");
  const draw = (words) => { own.value = words; own.dispatchEvent(new Event("input")); };
  const place = (label) => [label.textContent, +label.getAttribute("x"), +label.getAttribute("y")];
  draw("CAFÉ <b>bold</b>, 1,000, absent");
  seen.own = [all("#map .asked").map(place), all("#map .near").map(place)];
  seen.mapNote = page.querySelector("#map-note").textContent;
  draw("");
  seen.restored = all("#map text, #map title").map((label) => label.textContent);
  seen.sections = all("h2").map((heading) => heading.textContent);
  seen.images = all("img").map((image) => image.naturalWidth > 0);
  seen.elements = all("script, b").map((element) => element.localName);
  seen.heading = page.querySelector("h1").textContent;
  seen.requests = frames[0].performance.getEntriesByType("resource").length;
  document.querySelector("#seen").textContent = JSON.stringify(seen);
};
</script>"""


def train(location, words=WORDS, **settings):
    rng = random.Random(0)
    sentences = [rng.choices(words, k=6) for _ in range(400)]
    return rsv_stream.train(sentences, location, **{"dim": 5, "workers": 1, "quiet": True, **settings})


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    train(location := tmp_path_factory.mktemp("report") / "<b>run & $name", contexts=20)
    return location


def in_chromium(folder, typed):
    chromium = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not chromium:
        skip_outside_ci("Chromium is not on PATH")
    reader = folder / "reader.html"
    reader.write_text(READER.replace("TYPED", json.dumps(typed).replace("<", r"\u003c")))
    own = [f"--user-data-dir={folder / 'profile'}", "--allow-file-access-from-files", "--dump-dom"]
    command = [chromium, *CHROMIUM_FLAGS, *own, reader.as_uri()]
    shown = subprocess.run(command, capture_output=True, check=True, timeout=120).stdout.decode()
    return json.loads(html.unescape(re.search('<pre id="seen">(.*?)</pre>', shown)[1]))


@pytest.mark.slow
def test_the_page_in_a_browser(rsv, run, tmp_path):
    assert rsv("report", run, "-o", tmp_path / "report.html").status == 0
    typed = {**{word: word for word in ODD}, " CAFE\u0301 ": "café", "3.14": "<num>"}
    seen = in_chromium(tmp_path, [*typed, "constructor", "caf"])
    model = rsv_stream.load(run)

    def nearest(word):
        return [[other, pytest.approx(cosine, abs=6e-4)] for other, cosine in model.most_similar(word)]

    def numbers(items):
        return [[word, float(cosine)] for word, cosine in items]

    *answers, unknown, completed = seen["typed"]
    assert list(map(numbers, answers)) == list(map(nearest, typed.values()))
    assert (unknown, completed) == ([], [["café", ""]])
    assert "not on this page" in seen["note"]
    assert seen["clicked"][0] == nearest("worda")[0][0]
    assert numbers(seen["clicked"][1]) == nearest(seen["clicked"][0])
    assert set(seen["map"]) == {word.replace("\x1b", r"\x1b") for word in WORDS}
    asked, near = seen["own"]
    assert [word for word, _, _ in asked] == ["café", "<b>bold</b>", "<num>"] and "absent" in seen["mapNote"]
    assert {word for word, _, _ in asked + near} == {
        each for word, _, _ in asked for each in (word, *dict(model.most_similar(word)))
    }
    assert all(0 < x < 1000 and 0 < y < 680 for _, x, y in asked + near)
    pairs = list(itertools.combinations(asked + near, 2))
    distances = [math.dist(first[1:], second[1:]) for first, second in pairs]
    assert (
        np.corrcoef(distances, [model.similarity(first[0], second[0]) for first, second in pairs])[0, 1]
        < -0.5
    )
    assert seen["restored"] == seen["map"]
    assert seen["sections"][:4] == [
        "What was read",
        "Neighbours",
        "A map of words",
        "How good the vectors are",
    ]
    assert seen["images"] == [True] * 5
    assert seen["elements"] == ["script", "script"]
    assert seen["heading"] == run.name
    assert seen["requests"] == 0


def test_a_slimmed_remote_run_gives_the_same_page(rsv, run, tmp_path):
    shutil.copytree(run, slimmed := tmp_path / "slimmed")
    rsv_stream.slim(slimmed)
    memory = fsspec.filesystem("memory")
    memory.put(str(slimmed), "/reported", recursive=True)
    pages = [rsv("report", location, "-o", "-").out for location in (run, "memory://reported")]
    memory.rm("/reported", recursive=True)
    assert pages[0].partition("<main>")[2] == pages[1].partition("<main>")[2] != ""


@pytest.mark.parametrize(
    ("settings", "images", "remark"),
    [
        ({"preset": "random-indexing"}, 1, "random-indexing"),
        ({"transform": "log", "context": "positional"}, 5, "positional"),
        ({"words": ["a", "b"], "dim": 1}, 5, "2 words"),
    ],
)
def test_other_models(rsv, tmp_path, settings, images, remark):
    train(tmp_path / "run", **settings)
    result = rsv("report", tmp_path / "run", "-o", "-")
    assert (result.status, result.err, result.out.count("<img")) == (0, "", images)
    assert remark in result.out


def test_the_default_shows_its_entropy_and_tuned_theta(rsv, run):
    facts, page = json.loads(rsv("info", run, "--json").out), rsv("report", run, "-o", "-").out
    assert f"{facts['entropy']:.3f} nats" in page and f"<dd>{facts['theta']:.3g}, tuned" in page


def test_the_page_holds_no_local_path(rsv, run, tmp_path):
    (folder := tmp_path / "my, private folder").mkdir()
    (folder / "text.txt").write_text("worda wordb wordc wordd worde wordf wordg wordh\n" * 50)
    (folder / "words.txt").write_text("worda_wordb\nwordc\nwordd\nworde\nwordf\nwordg\nwordh\n")
    (folder / "terms.txt").write_text("worda wordb\n")
    files = {"vocabulary": folder / "words.txt", "phrases": folder / "terms.txt", "start_from": run}
    rsv_stream.train(
        folder / "text.txt", folder / "run", where=f'file="{folder}/text.txt"', **files, quiet=True
    )
    page = rsv("report", folder / "run", "-o", "-").out
    assert "words.txt" in page and "file=text.txt" in page
    assert "private" not in page and tmp_path.parent.name not in page


def test_the_figures_on_quality(rsv, tmp_path):
    listed = (resources.files("rsv_stream") / "assets/related_words.txt").read_text().split()
    words = [word for pair in listed[:30] for word in pair.split("/")]
    # Each word of the first twenty pairs follows a marker that only its partner shares.
    text = [[f"m{place // 2 if place < 40 else place}", word] for place, word in enumerate(words)] * 100
    model = rsv_stream.train(iter([*text, ["rare"]]), tmp_path / "run", dim=30, theta=0.5, quiet=True)
    found = sum(
        other in dict(model.most_similar(word)) for word, other in zip(words[::2], words[1::2], strict=True)
    )
    (tmp_path / "rated.tsv").write_text("war\tconflict\t9\nwar\tbig\t1\nwar\tabsent\t3\nwar\tm0\t0\n")
    page = rsv("report", tmp_path / "run", "-o", "-", "--similarity", tmp_path / "rated.tsv").out
    figures = re.findall("<dt>(.*?)</dt>", re.search('id="quality".*?</section>', page)[0])
    scores = json.loads(
        rsv("evaluate", tmp_path / "run", "--similarity", tmp_path / "rated.tsv", "--json").out
    )
    assert found >= 20 and figures[:3] == ["100.0%", "100", f"{found} of 30"]
    assert float(figures[3]) == pytest.approx(scores[str(tmp_path / "run")]["similarity"]["mean"], abs=1e-3)
    assert "75% of pairs" in page


@pytest.mark.slow
def test_a_large_model_is_cut_to_its_frequent_words(rsv, tmp_path):
    most, rng = report.WORDS, random.Random(0)
    words = [f"word{number}" for number in range(most + 50)]
    sentences = [[rng.choice(WORDS), word, rng.choice(WORDS)] for word in words * 3]
    model = rsv_stream.train(sentences, tmp_path / "run", dim=5, min_count=1, workers=1, quiet=True)
    page = rsv("report", tmp_path / "run", "-o", "-").out
    data = json.loads(re.search('application/json">(.*?)</script>', page)[1])
    assert data["words"] == model.words[:most]
    assert f"among the {most:,} most frequent words" in page
    rows = np.frombuffer(base64.b64decode(data["pairs"]), "<i2").reshape(most, 10, 2)[:, :, 0]
    for word, found in zip(data["words"][::-333], rows[::-333], strict=True):
        expected = [cosine for _, cosine in model.most_similar(word, restrict_vocab=most)]
        assert [model.similarity(word, model.words[row]) for row in found] == pytest.approx(
            expected, abs=1e-5
        )
        assert model.index(word) not in found


def test_a_failure_leaves_the_earlier_page(rsv, run, tmp_path, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    (page := tmp_path / "report.html").write_text("earlier")
    assert "there is no run" in rsv("report", tmp_path / "absent", "-o", page).err
    monkeypatch.setattr(report, "word_map", interrupt)
    assert rsv("report", run, "-o", page, "--overwrite").status == 130
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]
