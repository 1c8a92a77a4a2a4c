import lzma

import pytest

from rsv_stream import RsvError
from rsv_stream.corpus.inputs import names_files
from tests.corpus.reading import hints_of, lines_of, shards_of, written

FOLDERS = ["jsonl", "parquet", "sgml", "trees", "wet", "wikiextractor"]


@pytest.mark.parametrize("folder", FOLDERS)
def test_every_sample(data, folder):
    assert {shard.format for shard in shards_of(data / "formats" / folder)} == {folder}


@pytest.mark.parametrize(
    "prose",
    [
        "(Reuters) - Shares fell (again) today.",
        "((Laughter)) Thank you.",
        "(See (A b) and the rest) for more.",
        "(1) (a) The tenant shall pay.",
        "(CNN (US edition)) reports that prices rose.",
        "{Note} this is prose.",
        '{"Hello," he said}',
        '{"Why": that is the question}',
        "<unk> is a word.",
        "<s> a sentence </s>",
        "<DOC> is the tag that opens a document.",
        "# A heading\n\n1 and then some text.",
        "1\tA numbered line.",
        "[1] A footnote.",
        "WARC/1.0 is a format.",
        "PAR1 is a receptor.",
        "BZh9 opens an archive.",
    ],
)
def test_prose_that_opens_like_a_format(tmp_path, prose):
    assert [shard.format for shard in shards_of(written(tmp_path, f"{prose}\nMore text."))] == ["text"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('<?xml version="1.0"?>\n<rss>a</rss>', "neither TEI nor a MediaWiki dump"),
        ("version https://git-lfs.github.com/spec/v1\noid sha256:0", "git lfs pull"),
    ],
)
def test_markup_without_a_reader_is_text_only_on_request(tmp_path, content, cause):
    path = written(tmp_path, content)
    with pytest.raises(RsvError, match=cause):
        lines_of(path)
    assert len(lines_of(path, format="text")) == content.count("\n") + 1


@pytest.mark.parametrize("stray", ["// exported today", "```jsonl", "Downloading..."])
@pytest.mark.parametrize(
    "records",
    [
        '{"text": "a"}\n{"text": "b"}',
        "1\ta\t_\t_\t_\t_\t0\troot\t_\t_\n2\tb\t_\t_\t_\t_\t1\tdep\t_\t_",
        "<DOC>\n<TEXT>\na\n</TEXT>\n</DOC>",
    ],
)
def test_a_stray_first_line_does_not_turn_records_into_text(tmp_path, stray, records):
    with pytest.raises(RsvError, match="line 1: "):
        lines_of(written(tmp_path, f"{stray}\n{records}"))


def test_trees_with_tags_in_lower_case(tmp_path):
    assert lines_of(written(tmp_path, "(S (sn (d El) (n gato)) (v duerme))")) == ["El gato duerme"]


@pytest.mark.parametrize(
    "prose",
    [
        "However, it rained.\nSo, we left.\nThen, it cleared.\nAlas, too late.\n",
        "Some 1,000 came.\nAbout 2,500 left.\nOnly 3,100 stayed.\nThen 4,000 more came.\n",
        "\tA first paragraph begins.\n\tA second one follows.\n\tAnd here is a third.\n",
        "He said this.\tShe said that.\nThey went home.\tIt was late.\nNobody spoke.\tIt rained.\n",
        "1.\tMix the flour well.\n2.\tAdd the eggs slowly.\n3.\tBake it for an hour.\n",
        "<html> is the tag that opens a page, and <p> a paragraph.\n",
        '["Hello," he said] and left.\n',
        "Roses are red\nViolets are blue\n\nSugar is sweet\nAnd so are you\n",
    ],
)
def test_prose_with_the_marks_of_a_table(tmp_path, prose):
    assert [shard.format for shard in shards_of(written(tmp_path, prose))] == ["text"]


@pytest.mark.slow
def test_real_prose_is_text(data, tmp_path):
    paths = [*data.glob("**/corpus/*.txt.xz"), *data.glob("tasks/c*/**/*.txt.xz")]
    assert len(paths) > 15
    for path in paths:
        with lzma.open(path) as file:
            lines = file.readlines(200_000)
        assert not hints_of(written(tmp_path, b"".join(lines)), strip_html=True, unwrap=True), path
        pieces = [b"".join(lines[start : start + 6]) for start in range(0, min(len(lines), 240), 6)]
        for piece in [b"".join(lines), *filter(bytes.strip, pieces)]:
            assert shards_of(written(tmp_path, piece))[0].format == "text", piece[:300]


@pytest.mark.parametrize(
    ("entry", "is_path"),
    [
        ("corpus", True),
        ("data/my file.txt", True),
        ("语料.txt", True),
        ("The cat sat.", False),
        ("今天下雨。", False),
        ("Go to https://a.example/b.html", False),
        ("and/or it costs 3.50", False),
    ],
)
def test_whether_a_string_names_files(entry, is_path):
    assert names_files(entry) == is_path
