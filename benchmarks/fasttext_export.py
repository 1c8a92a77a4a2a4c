"""How closely fastText, given an exported model, answers as the model does.

python benchmarks/fasttext_export.py RUN
"""

import argparse
import re
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from measure import DATA
from results import markdown
from scipy.stats import spearmanr
from sklearn.preprocessing import normalize

import rsv_stream


def main(run: str) -> None:
    model = rsv_stream.load(run)
    text = (DATA / "tasks" / "sentences" / "stsb" / "train.tsv").read_text("utf-8")
    words = sorted(set(re.findall(r"\b(?:[A-Za-z][a-z]{2,}|[0-9]{1,4})\b", text)))
    pairs = [
        line.lower().split() for line in (DATA / "eval/wordsim/EN-RW-STANFORD.txt").read_text().splitlines()
    ]
    rare = [word for pair in pairs for word in pair[:2]]
    with tempfile.TemporaryDirectory() as folder:
        model.export(path := Path(folder, "model.bin"), "fasttext")
        print(f"The file has {path.stat().st_size / 1e6:.0f} MB.")
        command = ["fasttext", "print-word-vectors", path]
        answer = subprocess.run(
            command, input="\n".join(words + rare), text=True, capture_output=True, check=True
        )
    theirs = np.array([line.split()[1:] for line in answer.stdout.splitlines()], float)
    for name, vectors in {"the model": model.lookup(rare), "the export": theirs[len(words) :]}.items():
        found = (normalize(vectors[::2]) * normalize(vectors[1::2])).sum(axis=1)
        correlation = spearmanr(found, [float(pair[2]) for pair in pairs])[0]
        print(f"On all of Rare Words, {name} scores {correlation:.3f}.")
    cosines = (normalize(theirs[: len(words)]) * normalize(model.lookup(words))).sum(axis=1)
    kinds = {"known": model.__contains__, "unseen": model.is_guessed}
    chosen = {kind: cosines[list(map(belongs, words))] for kind, belongs in kinds.items()}
    rows = ([kind, len(each), each.min(), each.mean(), (each > 0.9).mean()] for kind, each in chosen.items())
    print(markdown(["words", "number", "least cosine", "mean cosine", "share above 0.9"], rows))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("run")
    main(parser.parse_args().run)
