import gzip

import pytest

from rsv_stream import RsvError
from rsv_stream.evaluation.datasets import (
    RatedPair,
    Sentence,
    load_split,
    read_analogies,
    read_entities,
    read_similarity,
    read_tags,
    read_trees,
)


@pytest.fixture
def file(tmp_path):
    def write(content, name="set.txt"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return write


@pytest.mark.parametrize(
    "content",
    [
        "cat\tdog\t7.5\nsun\tmoon\t3\ncar\tpea\t.5",
        "\ufeffcat dog  7.5\r\n\r\nsun moon 3\r\ncar pea 0.5\r\n",
        "Word 1,Word 2,Human (mean),1,2\ncat,dog,7.5,7,8\nsun,moon,3,3,3\n,,,,\ncar,pea,0.5,0,1\n",
        'Ratings\n\nw1;w2;score\n"cat";"dog";7,5\nsun;moon;3\ncar;pea;0,5\n',
        ",word1,word2,similarity\n0,cat,dog,7.5\n1,sun,moon,3\n2,car,pea,0.5\n",
        "word1\tword2\tPOS\tSimLex999\tconc\ncat\tdog\tN\t7.5\t1\nsun\tmoon\tN\t3\t2\ncar\tpea\tN\t0.5\t3\n",
        "cat\tdog\tV\t7.5\tSYNONYMS\nsun\tmoon\tV\t3\tNONE\ncar\tpea\tV\t0.5\tANTONYMS\n",
        "# kinds\ns\tcat\tdog\t7.5\ns\tsun\tmoon\t3\nt\tcar\tpea\t0.5\n",
        "cat-n dog-n 7.5\nsun-n moon-v 3\ncar-j pea-n 0.5\n",
        "7.5 cat dog\n3 sun moon\n0.5 car pea\n",
        gzip.compress(b"cat dog 7.5\nsun moon 3\ncar pea 0.5\n"),
    ],
)
def test_the_layouts_of_similarity_sets(file, content):
    expected = [RatedPair("cat", "dog", 7.5), RatedPair("sun", "moon", 3), RatedPair("car", "pea", 0.5)]
    assert read_similarity(file(content)) == {"set": expected}


def test_a_folder_is_read_without_its_readme_and_no_set_hides_another(file, tmp_path):
    for name in ("a.txt", "a.csv", "README.md", ".DS_Store"):
        file("x y 1", name)
    assert len(read_similarity(tmp_path)) == 2


def test_analogy_sections(file):
    first = file("a b c d\n: one\nA\tB\tC\tD E\r\n\n# remark\n: empty\n: two\na, b, c, d\n")
    plain = [tuple("abcd")]
    assert read_analogies(first) == {"set": plain, "one": [("A", "B", "C", "D E")], "two": plain}
    assert list(read_analogies(first, file(": one\na b c d", "b.txt"))) == [
        "set",
        "set/one",
        "set/two",
        "b/one",
    ]


@pytest.mark.parametrize(
    "content",
    [
        "-DOCSTART- O\n\n# O\n#tag I-X\n \t\n7 O\n",
        "# a remark\n#\tO\r\n#tag\tI-X\r\n\t\r\n# id\n7\tO",
        "-DOCSTART- -X- -X- O\n\n# # I-NP O\n#tag NN I-NP I-X\n\n7 CD I-NP O\n",
        "# text = a b O\n1\t#\tO\t-\t-\n2\t#tag\tI-X\t-\tsam\n\n\n1\t7\tO\t-\t-\n",
        "#\tsource\tdate\n1\t#\tO\tO\n2\t#tag\tI-X\tO\n\n1\t7\tO\tO\n",
    ],
)
def test_the_layouts_of_entity_sets(file, content):
    assert read_entities(file(content)) == [Sentence(("#", "#tag"), ("O", "I-X")), Sentence(("7",), ("O",))]


def row(number, word="w", head=0, xpos="NN", label="root"):
    return f"{number}\t{word}\t_\tNOUN\t{xpos}\t_\t{head}\t{label}\t_\t_\n"


def test_a_treebank_gives_its_words_only(file):
    path = file(
        "# id\n"
        + row("1-2", head="_")
        + row(1, "#", 2, label="nmod:poss")
        + row(2, "6 000")
        + row("2.1", head="_")
    )
    assert read_trees(path) == [Sentence(("#", "6 000"), ("NOUN NN",) * 2, (2, 0), ("nmod", "root"))]
    assert read_tags(path)[0].tags == ("NN", "NN")
    assert read_tags(path, universal=True)[0].tags == ("NOUN", "NOUN")
    assert read_tags(file(row(1, xpos="_", head="_")))[0].tags == ("NOUN",)
    assert read_tags(file("He PRP B-NP\n# # I-NP\n")) == [Sentence(("He", "#"), ("PRP", "#"))]


@pytest.mark.parametrize(
    ("read", "content", "message"),
    [
        (read_similarity, "a b 1\nc d high\ne f 2\n", "line 2: 'c d high' is no rated pair"),
        (read_similarity, "a b 1\nc d nan\n", "line 2"),
        (read_similarity, "a,b,1\nc,,2\ne,f,3\n", "line 2"),
        (read_similarity, "a b 1\nnew york city 2\ne f 3\n", "line 2"),
        (read_similarity, "a b n/a\nc d 1\n", "line 1"),
        (read_similarity, "a,b,\nc,d,1\n", "line 1"),
        (read_similarity, "a b c d\n", "no rated pairs"),
        (read_similarity, "", "no rated pairs"),
        (read_similarity, b"a b 1\ncaf\xe9 b 2\n", "line 2: not UTF-8"),
        (read_similarity, gzip.compress(b"a b 1\n")[:-6], "truncated"),
        (read_analogies, ": s\na b c\n", "line 2: expected four words"),
        (read_analogies, ": s\n", "no analogy"),
        (read_entities, "a O\nb\nc O\n", "line 2: 1 columns"),
        (read_entities, "a O\nb PERSON\nc O\n", "line 2: 'PERSON' is not a tag"),
        (read_entities, "a DT\nb NN\n", "no column holds entity tags"),
        (read_entities, "a\nb\n", "a word and its tag"),
        (read_entities, "\n \n", "is empty"),
        (read_tags, row(1, xpos="_").replace("NOUN", "_"), "every part-of-speech tag"),
        (read_trees, row(1) + row(2, head=3), "line 2: the head '3'"),
        (read_trees, row(1, head="_"), "line 1: the head '_'"),
        (read_trees, row(1) + row(2, head=3) + row(3, head=2), "line 1: .* cycle"),
        (read_trees, row(1) + row(1), "line 2: expected word number 2"),
        (read_trees, "a O\n", "line 1: CoNLL-U has 10 columns"),
        (read_trees, "# only this\n", "no sentence"),
    ],
)
def test_a_fault_is_named_with_its_place(file, read, content, message):
    with pytest.raises(RsvError, match=rf"set\.txt.*{message}"):
        read(file(content))


UD = (
    "a-train.conllu a-dev.conllu.xz a-test.conllu a-train.txt a-dev.txt a-test.txt b-dev.conllu b-test.conllu"
)


@pytest.mark.parametrize(
    ("names", "path", "score_on", "trained", "scored"),
    [
        (UD, "", "test", "a-train.conllu", "a-test.conllu"),
        (UD, "", "dev", "a-train.conllu", "a-dev.conllu.xz"),
        (UD, "a-train.conllu", "test", "a-train.conllu", "a-test.conllu"),
        (UD, "a-dev.conllu.xz", "test", "a-train.conllu", "a-dev.conllu.xz"),
        (UD, "b-dev.conllu", "test", "b-dev.conllu", "b-test.conllu"),
        (UD, "b-test.conllu", "test", "b-dev.conllu", "b-test.conllu"),
        ("eng.train eng.testa eng.testb", "", "dev", "eng.train", "eng.testa"),
        ("train.txt valid.txt latest.txt", "", "test", "train.txt", "valid.txt"),
    ],
)
def test_which_files_a_path_means(file, tmp_path, names, path, score_on, trained, scored):
    for name in names.split():
        file("x", name)
    split = load_split(tmp_path / path, lambda chosen: [chosen.name], score_on)
    assert (split.train, split.test) == ([trained], [scored])
    assert f"training on {trained}, scoring on {scored}" in split.description


def test_a_lone_file_is_cut_and_its_dev_part_avoids_its_test_part(file):
    test, dev = (load_split(file("x"), lambda _: list(range(25)), part) for part in ("test", "dev"))
    assert (test.train, test.test) == (list(range(20)), list(range(20, 25)))
    assert (dev.train, dev.test) == (list(range(16)), list(range(16, 20)))
    with pytest.raises(RsvError, match="too few sentences"):
        load_split(file("a O\nb O\n"), read_entities)


@pytest.mark.parametrize(
    ("read", "name", "sentences", "words"),
    [
        (read_trees, "ud/en_ewt-ud-dev.conllu.xz", 2001, 25147),
        (read_tags, "ud/fr_sequoia-ud-test.conllu.xz", 456, 10044),
        (read_entities, "ner/en_ewt-ud-test.iob2", 2077, 25097),
        (read_entities, "ner/wikigold.conll.txt", 1696, 39007),
    ],
)
def test_the_published_files_have_their_published_sizes(data, read, name, sentences, words):
    found = read(data / "eval" / name)
    assert (len(found), sum(len(sentence.words) for sentence in found)) == (sentences, words)


def test_googles_analogies(data):
    sections = read_analogies(data / "eval/analogy")
    assert (len(sections), sum(map(len, sections.values()))) == (14, 19544)


def test_a_treebank_that_opens_with_a_comment_of_its_own_is_still_a_treebank(tmp_path):
    (tmp_path / "file").write_text("# newdoc\n\n1\tCats\tcat\tNOUN\tNNS\t_\t0\troot\t_\t_\n")
    assert [(each.words, each.tags) for each in read_tags(tmp_path / "file")] == [(("Cats",), ("NNS",))]


def test_a_header_is_no_analogy(tmp_path):
    (tmp_path / "file").write_text("Word1,Word2,Word3,Word4\nman,king,woman,queen\n")
    assert read_analogies(tmp_path / "file") == {"file": [("man", "king", "woman", "queen")]}
