"""A folder of texts, and a table with a row for each."""

import json
import shutil

import pandas as pd
import pytest

import rsv_stream

PARTIES = {"1990-adams": "Whig", "1991-brown": "Tory", "1992-clark": "Whig", "1993-dénis": "Tory"}
SMALL = {"preset": "paper", "dim": 2, "min_count": 1, "theta": 0.5, "workers": 1}
QUICK = ("--preset", "paper", "--dim", "2", "--min-count", "1", "--theta", "0.5", "--workers", "1")


def speech(name):
    return "".join(f"the {name[5:]} bill of the house was read on day {day} .\n" for day in "abcdef")


def write_table(path, rows, header="file,party"):
    path.write_text("".join(f"{line}\n" for line in [header, *map(",".join, rows)]), "utf-8")
    return path


@pytest.fixture
def speeches(tmp_path):
    (folder := tmp_path / "speeches").mkdir()
    for name in PARTIES:
        (folder / f"{name}.txt").write_text(speech(name), "utf-8")
    return folder


@pytest.fixture
def table(speeches):
    return write_table(speeches / "about.csv", [(f"{name}.txt", party) for name, party in PARTIES.items()])


@pytest.fixture(scope="module")
def any_run(tmp_path_factory):
    run = tmp_path_factory.mktemp("run") / "run"
    rsv_stream.train(map(speech, PARTIES), run, **SMALL)
    return run


@pytest.fixture
def encode(rsv, any_run, tmp_path):
    def run(corpus, table):
        output = tmp_path / "v.parquet"
        result = rsv("encode", any_run, corpus, "-o", output, "--metadata", table, "--document", "file")
        return result, None if result.status else pd.read_parquet(output)

    return run


def speakers(rsv, run, party):
    """Those whose words count under --where."""
    result = rsv("train", "-o", run, "--where", f"party={party}", *QUICK)
    assert result.status == 0, result.err
    return sorted({"adams", "brown", "clark", "dénis", "evans"} & set(rsv_stream.load(run).words))


@pytest.mark.parametrize("zipped", [False, True])
@pytest.mark.parametrize(
    ("header", "written"),
    [
        ("file", "{}.txt"),
        ("File", "{}"),
        ("filename", "speeches/{}.txt"),
        ("File Name", ".\\speeches\\{}.TXT"),
        ("path", "C:\\Users\\ann\\talks\\{}.txt"),
        ("Datei", "{}.txt"),
    ],
)
def test_names_as_people_write_them(encode, speeches, tmp_path, header, written, zipped):
    rows = [(party, written.format(name).replace("é", "e\u0301")) for name, party in PARTIES.items()]
    table = write_table(tmp_path / "table.csv", rows[::-1], f"party,{header}")
    result, frame = encode(shutil.make_archive(speeches, "zip", speeches) if zipped else speeches, table)
    assert "warning" not in result.err
    assert frame.sort_values("file")["party"].tolist() == list(PARTIES.values())


@pytest.mark.parametrize("indexed", [False, True])
def test_the_table_may_be_a_data_frame(any_run, speeches, tmp_path, indexed):
    table = pd.DataFrame({"file": list(PARTIES), "code": ["NA", "07", None, "x"], "age": [41, None, 50, 63]})
    metadata, output = table.set_index("file") if indexed else table, tmp_path / "v.parquet"
    rsv_stream.encode(any_run, speeches, output, metadata=metadata, document="file")
    frame = pd.read_parquet(output).fillna("-")
    assert (list(frame.code), list(frame.age)) == (["NA", "07", "-", "x"], ["41", "-", "50", "63"])
    rsv_stream.train(speeches, tmp_path / "run", metadata=metadata, where="age>45", **SMALL)
    assert {"adams", "clark"} & set(rsv_stream.load(tmp_path / "run").words) == {"clark"}


def test_cells_stay_as_written_and_what_is_unmatched_is_named(encode, speeches, tmp_path):
    rows = [("1990-adams", "0731"), ("1991-brown", "NA"), ("1992-clark", "#N/A"), ("1999-young", "1.10")]
    result, frame = encode(speeches, write_table(tmp_path / "table.csv", rows, "file,code"))
    assert frame["code"].fillna("missing").tolist() == ["0731", "missing", "missing", "missing"]
    assert "without a file in the corpus: 1999-young" in result.err and "1993-dénis.txt" in result.err


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["1990-adams.txt"], "may mean"),
        (["1991-brown", "1991-brown.txt"], "lines 2 and 3"),
        (["new/1991-brown.txt"], "no name in the column"),
    ],
)
def test_unclear_names_are_refused(encode, speeches, tmp_path, names, message):
    (speeches / "old").mkdir()
    (speeches / "old" / "1990-adams.txt").write_text("an earlier draft")
    result, _ = encode(speeches, write_table(tmp_path / "table.csv", [(name, "Whig") for name in names]))
    assert result.status == 2 and message in result.err


def test_a_longer_name_settles_a_shorter_one(encode, speeches, tmp_path):
    (speeches / "old").mkdir()
    (speeches / "old" / "1990-adams.txt").write_text("an earlier draft")
    table = write_table(tmp_path / "table.csv", [("1990-adams", "Whig"), ("old/1990-adams", "Tory")])
    parties = encode(speeches, table)[1].set_index("file")["party"].dropna()
    assert parties.to_dict() == {"1990-adams.txt": "Whig", "old/1990-adams.txt": "Tory"}


@pytest.mark.parametrize("zipped", [False, True])
def test_the_table_is_never_text(rsv, speeches, table, zipped):
    corpus = shutil.make_archive(speeches, "zip", speeches) if zipped else speeches
    unasked, asked = (
        rsv("tokenize", corpus),
        rsv("tokenize", corpus, "--metadata", table, "--fields", "party"),
    )
    assert unasked.out == asked.out and "adams bill" in asked.out and "whig" not in asked.out
    assert "--metadata" in unasked.err and not asked.err


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("metadata.csv", "Title,Year\nOn the state of the mill,1990\nOn the bill of the day,1991\n"),
        ("index.txt", "file\tparty\n1990-adams.txt\tWhig\n1991-brown.txt\tTory\n"),
    ],
    ids=["no names", "index"],
)
def test_other_tables_about_the_files_are_no_text(rsv, speeches, name, content):
    clean = rsv("tokenize", speeches).out
    (speeches / name).write_text(content)
    result = rsv("tokenize", speeches)
    assert result.out == clean and f"--metadata {speeches / name}" in result.err


def test_an_error_names_only_its_own_file(rsv, speeches):
    (speeches / "report.pdf").write_bytes(b"%PDF-1.7")
    assert "report.pdf" in (error := rsv("tokenize", speeches).err) and "dénis" not in error


def test_the_tables_workbook_is_no_text_either(rsv, speeches, table):
    table.with_suffix(".xls").write_bytes(b"\xd0\xcf\x11\xe0" + bytes(100))
    assert rsv("tokenize", speeches).status == rsv("tokenize", speeches, "--metadata", table).status == 0


def test_a_table_of_texts_is_read_though_it_names_files(rsv, speeches):
    write_table(speeches / "notes.csv", [("1990-adams.txt", "a note in the margin")], "file,text")
    assert "a note in the margin" in rsv("tokenize", speeches).out


def test_the_advice_leads_to_a_study(rsv, speeches, table, tmp_path):
    run = tmp_path / "run"
    assert f"--metadata {table}" in rsv("train", speeches, "-o", run, *QUICK).err
    assert "--metadata" in rsv("change", run, "--by", "party").err
    assert rsv("train", "-o", run, "--metadata", table, *QUICK).status == 0
    shutil.rmtree(speeches)
    found = json.loads(rsv("examples", run, "brown", "--json").out)
    assert "Tory" in json.dumps(found) and "Whig" not in json.dumps(found)
    assert speakers(rsv, run, "Whig") == ["adams", "clark"]


@pytest.mark.parametrize("command", ["train", "update"])
@pytest.mark.slow
def test_an_edited_table_takes_effect(rsv, speeches, table, tmp_path, command):
    run = tmp_path / "run"
    rsv("train", speeches, "-o", run, "--metadata", table, "--where", "party=Whig", *QUICK)
    table.write_text(table.read_text("utf-8").replace("clark.txt,Whig", "clark.txt,Tory"), "utf-8")
    again = ("train", speeches, "-o", run) if command == "train" else ("update", run, speeches)
    assert rsv(*again, "--metadata", table, "--where", "party=Whig", *QUICK).status == 0
    assert {"adams", "clark"} & set(rsv_stream.load(run).words) == {"adams"}


@pytest.mark.slow
def test_the_run_keeps_its_rows_and_update_adds_more(rsv, speeches, table, tmp_path):
    run = tmp_path / "run"
    rsv("train", speeches, "-o", run, "--metadata", table, *QUICK)
    table.unlink()
    assert rsv("train", speeches.rename(tmp_path / "moved"), "-o", run, *QUICK).status == 0
    (new := tmp_path / "1990-adams.txt").write_text(speech("1994-evans"))
    unaided = rsv("update", shutil.copytree(run, tmp_path / "copy"), new)
    assert "give --metadata again" in unaided.err
    result = rsv("update", run, new, "--metadata", write_table(tmp_path / "new.csv", [(new.name, "Tory")]))
    assert result.status == 0 and "warning" not in result.err
    assert speakers(rsv, run, "Tory") == ["brown", "dénis", "evans"]


@pytest.mark.slow
def test_the_rows_outlive_a_moved_archive_and_damage(rsv, speeches, table, tmp_path):
    run, moved = tmp_path / "run", tmp_path / "moved.zip"
    rsv(
        "train",
        archive := shutil.make_archive(speeches, "zip", speeches),
        "-o",
        run,
        "--metadata",
        table,
        *QUICK,
    )
    assert rsv("train", shutil.move(archive, moved), "-o", run).status == 0
    for chunk in run.glob("text-*/*/*/fields/c*"):
        shutil.rmtree(chunk) if chunk.is_dir() else chunk.unlink()
    assert "reading that text again" in rsv("train", moved, "-o", run, "--verify").err
    assert speakers(rsv, run, "Tory") == ["brown", "dénis"]
