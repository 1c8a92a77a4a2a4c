import errno
import os
import pickle
import shutil

import fsspec
import pytest

import rsv_stream
from rsv_stream import RsvError
from rsv_stream.io.sources import find_sources, under_former_names
from rsv_stream.settings import Settings
from tests.corpus.hosts import serving
from tests.corpus.reading import lines_of, written

COMPANIONS = [
    ".DS_Store",
    "LICENSE.txt",
    "README.md",
    "_SUCCESS",
    "enwiki-latest-md5sums.txt",
    "enwiki-pages-articles-multistream-index1.txt-p1p41242.bz2",
    "gigaword.dtd",
]


def find(*corpus, **options):
    return find_sources(corpus, Settings(**options))


def test_a_folder_is_walked_in_order_without_companions_or_repeats(tmp_path):
    (tmp_path / "b").mkdir()
    (tmp_path / ".git").mkdir()
    for name in ["c.txt", "b/z", "a", "license-to-kill.txt", ".git/HEAD", *COMPANIONS]:
        written(tmp_path, "x", name)
    (tmp_path / "b" / "loop").symlink_to(tmp_path)
    (tmp_path / "same").symlink_to(tmp_path / "a")
    sources, skipped = find(tmp_path, tmp_path / "b" / ".." / "a")
    assert [s.name for s in sources] == [
        str(tmp_path / n) for n in ["a", "b/z", "c.txt", "license-to-kill.txt"]
    ]
    assert sorted(skipped) == sorted(str(tmp_path / name) for name in [".git", *COMPANIONS])
    assert pickle.loads(pickle.dumps(sources)) == sources


LEFT_BY_PROGRAMS = [
    "~$apter1.docx",
    "~WRL0001.tmp",
    "a.txt~",
    "a.txt.bak",
    "#a.txt#",
    "b.txt.crdownload",
    "_temporary/0/part-0.txt",
    "_delta_log/0.json",
    "_committed_123",
    "old-run/zarr.json",
    "old-run/text/c/0",
]


def in_each_place(folder):
    """The folder by name, by globs, and in an object store."""
    fsspec.filesystem("memory").put(str(folder), f"/{folder.parent.name}", recursive=True)
    store = f"memory://{folder.parent.name}"
    return [folder, f"{folder}/**", f"{folder}/**/*", store, f"{store}/**"]


def test_what_programs_leave_in_a_folder_is_no_text(tmp_path, rsv):
    for name in ["a.txt", "only.bak", *LEFT_BY_PROGRAMS]:
        (path := tmp_path / "texts" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text("left" if name in LEFT_BY_PROGRAMS else "text")
    archive = shutil.make_archive(tmp_path / "packed", "zip", tmp_path / "texts")
    for corpus in [*in_each_place(tmp_path / "texts"), archive]:
        assert rsv("tokenize", corpus).out == "text\ntext\n", corpus


def test_exports_in_the_corpus_folder_are_no_text(tmp_path, rsv):
    (folder := tmp_path / "texts").mkdir()
    written(folder, "the river runs past the mill and the mill turns by the river\n", "a.txt")
    written(folder, "1 2 3\n4 5 6\n", "numbers.txt")
    clean = rsv("tokenize", folder).out
    rsv_stream.train(folder, folder / "run", preset="paper", dim=3, min_count=1, quiet=True)
    formats = {"v.txt": "word2vec", "g.txt.gz": "glove", "v.bin": "word2vec-binary", "words.tsv": "vocab"}
    for name, to in (formats | {"v.npz": "npz", "v.parquet": "parquet", "board": "projector"}).items():
        assert rsv("export", folder / "run", folder / name, "--to", to).status == 0
    assert rsv("encode", folder / "run", folder / "a.txt", "-o", folder / "documents.parquet").status == 0
    (tmp_path / "copy").mkdir()  # without the marks that an export gets
    shutil.copytree(folder, tmp_path / "copy", copy_function=shutil.copyfile, dirs_exist_ok=True)
    for corpus in [tmp_path / "copy", *in_each_place(folder)]:
        result = rsv("tokenize", corpus)
        assert (result.status, result.out) == (0, clean), corpus
    assert "v.txt" in rsv("tokenize", tmp_path / "copy").err


def test_the_jobs_own_list_is_no_text(tmp_path):
    (folder := tmp_path / "texts").mkdir()
    written(folder, "the mill river pond the pond river the river\n", "a.txt")
    words = written(folder, "mill\nriver\npond\nthe\n", "words.txt")
    model = rsv_stream.train(folder, tmp_path / "run", vocabulary=words, preset="paper", dim=2, theta=0.5)
    assert model.frequencies[model.index("mill")] == 1


def test_our_output_is_known_without_extended_attributes(tmp_path, rsv, monkeypatch):
    def unsupported(*_):
        raise OSError(errno.ENOTSUP, "Operation not supported")

    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    for name in ("getxattr", "setxattr"):
        monkeypatch.setattr(os, name, unsupported, raising=False)
    export = ("export", written(tmp_path, "2 2\nking 1 0\nqueen 0 1\n"), target := tmp_path / "out.txt")
    assert rsv(*export).status == rsv(*export).status == 0
    target.write_text("edited")
    assert "--overwrite" in rsv(*export).err


def test_a_companion_that_is_named_is_read(tmp_path):
    written(tmp_path, "x", "a")
    readme = written(tmp_path, "x", "README")
    sources, skipped = find(tmp_path, readme)
    assert (len(sources), skipped) == (2, [])


def test_brackets_in_a_path_are_no_glob(tmp_path):
    written(tmp_path, "glob", "café 1")
    assert lines_of(written(tmp_path, "path", "café [1]")) == ["path"]
    assert lines_of(tmp_path / "café [0-9]") == ["glob"]


@pytest.mark.parametrize(
    ("name", "cause"), [("absent", "does not exist"), ("*.gz", "matches no file"), ("", "holds no files")]
)
def test_nothing_to_read(tmp_path, name, cause):
    with pytest.raises(RsvError, match=cause):
        find(tmp_path / name)


def test_a_dangling_link_is_named(tmp_path):
    (tmp_path / "link").symlink_to(tmp_path / "gone")
    with pytest.raises(RsvError, match=r"cannot read .*link"):
        find(tmp_path)


def test_the_stamp_follows_a_change_that_keeps_size_and_date(tmp_path):
    path = written(tmp_path, "one")
    before, status = find(path)[0], path.stat()
    assert find(path)[0] == before
    while path.stat().st_ctime_ns == status.st_ctime_ns:
        path.write_text("two")
        os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert find(path)[0][0].stamp != before[0].stamp


def test_pipes_are_listed_without_being_opened(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    assert [source.once for source in find(tmp_path / "pipe", "-", written(tmp_path, "x"))[0]] == [1, 1, 0]
    assert find(tmp_path)[1] == [str(tmp_path / "pipe")]


def test_an_unknown_format_gets_a_suggestion(tmp_path):
    with pytest.raises(RsvError, match="did you mean conll"):
        lines_of(written(tmp_path, "x"), format="conllx")


@pytest.mark.parametrize("tail", ["", "/", "/*", "/**/*.txt"])
def test_folders_and_globs_of_any_fsspec_store(tail):
    files = {"a.txt": b"one", "sub/b.txt": b"two", "README.txt": b"no", ".cache/c.txt": b"no"}
    fsspec.filesystem("memory").pipe({f"/sources-test/{name}": text for name, text in files.items()})
    sources, skipped = find(f"memory://sources-test{tail}")
    assert [s.name for s in sources] == ["memory://sources-test/a.txt", "memory://sources-test/sub/b.txt"]
    assert len(skipped) == 2
    assert lines_of(f"memory://sources-test{tail}", shard_size=2) == ["one", "two"]


def test_urls_get_the_names_that_0_3_0_stored():
    with serving({}, intercept=lambda request: (200, {"ETag": request.path}, b"text")) as site:
        sources, _ = find(*(site.url + path for path in ["/get?f=b", "/get?f=a", "/v1/@me/a", "/get?f=c"]))
    held = {f"{site.url}/get": "4-/get?f=a", f"{site.url}/get (2)": "4-/get?f=b", "http://me/a": "4-before"}
    first, second, changed = held
    names = [source.name for source in under_former_names(sources, held)]
    assert names == [second, first, sources[2].name, sources[3].name]
    names = [source.name for source in under_former_names(sources, held, changed_too=True)]
    assert names == [second, first, changed, sources[3].name]


def test_a_glob_that_repeats_its_folders_name():
    fsspec.filesystem("memory").pipe("/wiki/enwiki-1", b"text")
    assert lines_of("memory://wiki/enwiki-*") == ["text"]
