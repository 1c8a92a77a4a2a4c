"""Keeps what a release stores, so that the tests can hold every later release to opening it.

    python -m tests.releases.write COMMIT

This runs the code of that commit on made-up text, and writes tests/releases/VERSION.tar.xz.
Release 0.2.0, the first with stored format 1, is commit cae19b1, and 0.3.0 is a4fb2ab.
"""

import hashlib
import json
import os
import pickle
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

from tests.synthetic import sentences, write_corpus, write_pairs

# A run records the paths of its files, so these are the same whoever writes the archive.
HOME = Path("/tmp/rsv-release")
SMALL = {"dim": 8, "quiet": True, "workers": 1}
WORDS = ["wa", "Wb", "1984", "it’s", "ﬁne"]
TEXTS = ["Wa wb wc. Wd 1984 qzx!", "", "It’s ﬁne, wa."]


def write_inputs():
    for seed in range(3):
        path = write_corpus(HOME / f"{seed}.txt", seed, 400, 120)
        footer = "In 1984 it’s ﬁne , wa said .\n"  # tokens that later rules may spell otherwise
        path.write_text(path.read_text() + footer * 8, "utf-8")
    for seed in range(70):  # so many small files share their segments
        write_corpus(HOME / "small" / f"{seed:02}.txt", 10 + seed, 6, 60)
    write_pairs(HOME / "pairs.tsv")
    for seed in (0, 2):
        rows = (
            {"body": " ".join(words), "year": 1900 + n % 50}
            for n, words in enumerate(sentences(seed, 300, 60))
        )
        (HOME / f"{seed}.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    (HOME / "phrases.txt").write_text("wa wb\nwc wa\n")
    words = {word for sentence in sentences(0, 40, 60) for word in sentence}
    (HOME / "words.txt").write_text("\n".join([*sorted(words), "wa_wb"]))


def preset_settings(preset):
    from rsv_stream.settings import PRESETS

    return {"preset": preset, **SMALL} | ({"subsample": 0.01} if PRESETS[preset].get("subsample") else {})


def write_runs():
    import rsv_stream
    from rsv_stream.settings import PRESETS

    for preset in ("paper", "semantic", "best") if "best" in PRESETS else PRESETS:  # few, to stay small
        rsv_stream.train(HOME / "0.txt", HOME / f"{preset}.zarr", **preset_settings(preset))
    rsv_stream.train(HOME / "1.txt", HOME / "other.zarr", **SMALL)
    rsv_stream.train(HOME / "small", HOME / "small.zarr", **SMALL)
    for name in ("aligned", "slimmed"):
        shutil.copytree(HOME / "paper.zarr", HOME / f"{name}.zarr")
    rsv_stream.update(HOME / "aligned.zarr", HOME / "1.txt", align=True, quiet=True)
    rsv_stream.slim(HOME / "slimmed.zarr")
    if "best" in PRESETS:  # from 0.3.0 on
        best = preset_settings("best") | {"subwords": None}
        view = {"fields": "year", "where": "year>=1910", "dedupe": True, "text_field": "body"}
        lists = {"phrases": HOME / "phrases.txt", "vocabulary": HOME / "words.txt"}
        rsv_stream.train(HOME / "0.jsonl", HOME / "viewed.zarr", **best, **view, **lists)
        rsv_stream.train(HOME / "1.txt", HOME / "started.zarr", **best, start_from=HOME / "best.zarr")


def answers_of(model):
    known = [word for word in WORDS if word in model]
    return {
        "words": model.words,
        "vectors": hashlib.sha256(model.vectors.tobytes()).hexdigest(),
        "lookup": model.lookup([*WORDS, "waz"]).tolist(),
        "neighbors": {word: model.most_similar(word, topn=3) for word in known},
        "embedded": model.embed("wzz", "wa wzz wb wc. wd wzz we").tolist(),
    }


def counts_of(model):
    with tempfile.TemporaryDirectory() as folder:
        model.export(Path(folder, "counts.tsv"), "counts")
        return Path(folder, "counts.tsv").read_text("utf-8")


def digest_of_counts(model):
    return hashlib.sha256(counts_of(model).encode()).hexdigest()


def rounded(vectors):
    return vectors.astype(float).round(6).tolist()


def more_text(name):
    return "2.jsonl" if name == "viewed" else "2.txt"


def write_answers():
    """Also what each run becomes when it is updated, since a later release must count as this one does."""
    import rsv_stream
    from rsv_stream.settings import PRESETS
    from rsv_stream.transformer import RsvVectorizer

    answers = {run.stem: answers_of(rsv_stream.load(run)) for run in sorted(HOME.glob("*.zarr"))}
    for name in answers.keys() & {*PRESETS, "viewed", "started"}:
        with tempfile.TemporaryDirectory() as folder:
            run = shutil.copytree(HOME / f"{name}.zarr", Path(folder, "run"))
            reading = {"text_field": "body"} if name == "viewed" else {}
            model = rsv_stream.update(run, HOME / more_text(name), quiet=True, **reading)
            answers[name]["updated"] = {"counts": digest_of_counts(model), "vectors": rounded(model.vectors)}
    tailored = rsv_stream.tailor(
        HOME / "paper.zarr", HOME / "pairs.tsv", HOME / "tailored", rank=3, quiet=True
    )
    vectorizer = RsvVectorizer(dim=8, min_count=3).fit((HOME / "0.txt").read_text("utf-8").splitlines())
    answers |= {"tailored": tailored.predict("wa", 5), "vectorizer": vectorizer.transform(TEXTS).tolist()}
    pickled = {"model": rsv_stream.load(HOME / "semantic.zarr"), "tailored": tailored}
    for name, value in (pickled | {"vectorizer": vectorizer}).items():
        (HOME / f"{name}.pickle").write_bytes(pickle.dumps(value))
    (HOME / "answers.json").write_text(json.dumps(answers))


def write_archive():
    """Runs in the release's checkout."""
    from rsv_stream import __version__

    HOME.mkdir()
    try:
        for write in (write_inputs, write_runs, write_answers):
            write()
        with tarfile.open(Path(__file__).with_name(f"{__version__}.tar.xz"), "w:xz") as archive:
            archive.add(HOME, ".")
    finally:
        shutil.rmtree(HOME)


def main(commit):
    with tempfile.TemporaryDirectory() as checkout:
        files = subprocess.run(["git", "archive", commit], check=True, capture_output=True).stdout
        subprocess.run(["tar", "x", "-C", checkout], input=files, check=True)
        shutil.rmtree(Path(checkout, "tests"))  # only the product is the release's
        environment = os.environ | {"PYTHONPATH": os.pathsep.join([checkout, str(Path(__file__).parents[2])])}
        subprocess.run([sys.executable, __file__], cwd=checkout, env=environment, check=True)


if __name__ == "__main__":
    main(sys.argv[1]) if sys.argv[1:] else write_archive()
