"""A study of an archive that has a file for each document."""

import zipfile

import pytest

import rsv_stream
from tests.studies.corpora import records


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("archive")
    with zipfile.ZipFile(folder / "texts.zip", "w") as archive:
        for number, record in enumerate(records()[:20]):
            archive.writestr(f"texts/{number:02}.txt", record["text"] * 8)
    rsv_stream.train(
        folder / "texts.zip", folder / "run", preset="paper", context="window", dim=8, quiet=True
    )
    return folder


def test_a_sentence_names_its_archive_once(folder, rsv):
    printed = rsv("examples", folder / "run", "bank", "--top", 1, "--where", "file=07.txt").out
    assert printed.splitlines()[1].strip() == "texts.zip, file texts/07.txt"


def test_many_groups_are_counted_and_not_all_named(folder, rsv):
    printed = rsv("change", folder / "run", "--by", "file", "--word", "bank").out
    assert printed.splitlines()[0].endswith("11.txt (1); and 8 more groups")


def test_the_page_names_a_sentences_file_without_the_local_folder(folder):
    study = rsv_stream.Study(folder / "run", by="file", where=f"file={folder}/texts.zip/texts/0*", quiet=True)
    study.write_page(folder / "page.html", study.change("bank"))
    page = (folder / "page.html").read_text()
    assert "<cite>texts.zip, file texts/0" in page and folder.name not in page


def test_info_names_files_without_their_folder(folder, rsv):
    assert "texts.zip/texts/00.txt to texts.zip/texts/19.txt" in rsv("info", folder / "run").out
