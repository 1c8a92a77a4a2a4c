"""Exports as users meet them: written by a plain install, and read by each consumer in its own environment.

python .ci/exports.py write|write_spacy|gensim|model2vec|spacy|tables FOLDER
"""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np

WORDS = ["king", "paris", "café", "東京", "the_king"]
SPELLINGS = ["King", "PARIS", "1984"]
TEXTS = ["The king walked to Paris in 1984.", "The  king didn't walk."]


def write():
    import rsv_stream
    from tests.model.english import documents

    Path("phrases.txt").write_text("the king\n")
    model = rsv_stream.train(iter(documents()), "run", dim=24, phrases="phrases.txt", quiet=True)
    np.savez("expected", words=model[WORDS], spellings=model[SPELLINGS], texts=model.encode(TEXTS))
    for name in ("v.txt", "v.bin", "v.npz", "v.parquet"):
        model.export(name)
    for to in ("glove", "fasttext", "model2vec", "projector"):
        model.export(to, to)
    model.export("half", "model2vec", half=True)


def write_spacy():
    import rsv_stream

    rsv_stream.load("run").export("nlp", "spacy")


def check(found, name, tolerance=1e-4):
    np.testing.assert_allclose(np.array(found, float), np.load("expected.npz")[name], atol=tolerance)


def gensim():
    from gensim.models import KeyedVectors
    from gensim.models.fasttext import load_facebook_vectors

    for name, options in {"v.txt": {}, "v.bin": {"binary": True}, "glove": {"no_header": True}}.items():
        check(KeyedVectors.load_word2vec_format(name, **options)[WORDS], "words")
    check(load_facebook_vectors("fasttext")[SPELLINGS], "spellings")
    command = ["fasttext", "print-word-vectors", "fasttext"]
    lines = subprocess.check_output(command, input=" ".join(WORDS).encode()).splitlines()
    check([line.split()[1:] for line in lines], "words")


def model2vec():
    from model2vec import StaticModel

    check(StaticModel.from_pretrained("model2vec").encode(TEXTS), "texts")
    check(StaticModel.from_pretrained("half").encode(TEXTS), "texts", 2e-3)


def spacy():
    from spacy import load

    check([token.vector for token in load("nlp")(" ".join(SPELLINGS))], "spellings")


def tables():
    import pandas as pd

    check(list(pd.read_parquet("v.parquet").set_index("word")["vector"][WORDS]), "words")
    arrays = np.load("v.npz")
    check(pd.DataFrame(arrays["vectors"], arrays["words"]).loc[WORDS], "words")
    words = Path("projector/metadata.tsv").read_text("utf-8").splitlines()
    check(pd.DataFrame(np.loadtxt("projector/vectors.tsv"), words).loc[WORDS], "words")


if __name__ == "__main__":
    step, folder = sys.argv[1:]
    sys.path.append(str(Path(__file__).resolve().parents[1]))  # for the tests' corpus
    Path(folder).mkdir(exist_ok=True)
    os.chdir(folder)
    globals()[step]()
    print(f"{step}: done")
