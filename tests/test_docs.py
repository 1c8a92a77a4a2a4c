"""Holds the manual to the program: its examples, their printed output, its flags and its links.

`python` blocks and the `$` lines of `console` blocks are run. The `rsv` lines of `sh` blocks need a remote
host or a huge file, so they only go through the argument parser.
"""

import contextlib
import csv
import functools
import io
import json
import lzma
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import rsv_stream
from rsv_stream.cli.main import COMMANDS, MODULES, main

ROOT = Path(__file__).parents[1]
MANUAL = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
PAGES = [*MANUAL, ROOT / "CONTRIBUTING.md", ROOT / "CHANGELOG.md"]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)
FLAG = re.compile(r"(?<![\w-])--[a-z][a-z-]*")


def text_of(page):
    return page.read_text("utf-8")


def blocks_of(page, *kinds):
    return [(kind, block) for kind, block in BLOCK.findall(text_of(page)) if kind in kinds]


def for_each(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


# Printed output


def same_cell(shown, printed):
    """Sums of floats may change their last digit, and with it the number of words that pass a test."""
    if all(re.fullmatch(r"-?\d+\.\d+", cell) for cell in (shown, printed)):
        return abs(float(shown) - float(printed)) < 10 ** (1 - len(shown.partition(".")[2]))
    if all(re.fullmatch(r"\d+(,\d{3})+", cell) for cell in (shown, printed)):
        return int(shown.replace(",", "")) == pytest.approx(int(printed.replace(",", "")), rel=0.01)
    return shown == printed


def same_row(shown, printed):
    return len(shown) == len(printed) and all(map(same_cell, shown, printed))


def near_tie(shown, printed):
    """Whether two rows of a ranking have other words and about the same score."""
    scores = [[cell for cell in row if re.fullmatch(r"0\.\d{3}", cell)][:1] for row in (shown, printed)]
    return all(scores) and shown[0] != printed[0] and same_row(*scores)


def same_output(shown, printed):
    """Near-tied rows may change places, and the last may give way to one that was not shown."""
    shown, printed = ([line.split() for line in text.strip().splitlines()] for text in (shown, printed))
    if len(shown) != len(printed):
        return False
    return all(
        same_row(row, other)
        or (near_tie(row, other) and (row is shown[-1] or any(same_row(row, each) for each in printed)))
        for row, other in zip(shown, printed, strict=True)
    )


@pytest.mark.parametrize(
    ("printed", "same"),
    [
        ("two 0.803 \n four 0.670 \n five 0.669", True),
        ("two 0.806 \n five 0.671 \n four 0.670", True),
        ("two 0.806 \n four 0.672 \n nine 0.668", True),
        ("two 0.786 \n four 0.672 \n five 0.668", False),
        ("ten 0.806 \n four 0.672 \n five 0.668", False),
        ("two 0.806 \n four 0.672 \n nine 0.600", False),
        ("two 0.806 \n four 0.672", False),
    ],
)
def test_only_last_digits_and_near_ties_are_forgiven(printed, same):
    assert same_output("two 0.806 \n four 0.672 \n five 0.668", printed) == same


# Examples


def write_speeches(data, folder):
    lines = lzma.decompress((data / "tasks" / "corpora" / "sotu.jsonl.xz").read_bytes()).splitlines(True)
    (folder / "speeches.jsonl").write_bytes(b"".join(lines[::8]))
    (folder / "speeches").mkdir()
    with (folder / "speeches.csv").open("w", encoding="utf-8", newline="") as file:
        table = csv.DictWriter(file, ["file", "year", "party", "president"], lineterminator="\n")
        table.writeheader()
        for number, speech in enumerate(map(json.loads, lines), 1):
            name = f"{number:03}.txt"
            (folder / "speeches" / name).write_text(speech.pop("text"), "utf-8")
            table.writerow({"file": name, **speech})


@pytest.fixture(scope="module")
def home(data, tmp_path_factory):
    """The files that the examples take for granted."""
    folder = tmp_path_factory.mktemp("docs")
    with lzma.open(data / "corpus" / "enwiki-00.txt.xz") as text:
        for name in ("corpus/part-0.txt", "corpus/part-1.txt", "more/part-2.txt"):
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).write_bytes(b"".join(text.readlines(2_500_000 if "corpus" in name else 600_000)))
    write_speeches(data, folder)
    shutil.copy(data / "eval" / "ud" / "en_ewt-ud-train.conllu.xz", folder)
    shutil.copy(data / "eval" / "wordsim" / "EN-WS-353-ALL.txt", folder / "wordsim353.tsv")
    rsv_stream.train(folder / "corpus", folder / "wiki.zarr", quiet=True)
    return folder


def output_of(line, rsv):
    if line.startswith("rsv ") and not re.search(" [|<>] ", line):
        result = rsv(*shlex.split(line, comments=True)[1:])
        assert result.status == 0, f"{line}\n{result.err}"
        return result.out
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    shell = ["bash", "-o", "pipefail", "-c", line]
    done = subprocess.run(shell, env=os.environ | {"PATH": path}, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, f"{line}\n{done.stderr}"
    return done.stdout


@pytest.mark.slow
@for_each([page for page in PAGES if blocks_of(page, "python", "console")])
def test_examples_run_and_print_what_is_shown(page, home, tmp_path, monkeypatch, rsv):
    monkeypatch.chdir(shutil.copytree(home, tmp_path / "home"))
    names, different = {"__name__": "example"}, []
    for kind, block in blocks_of(page, "python", "console"):
        if kind == "python":
            exec(compile(block, page.name, "exec"), names)
            continue
        for example in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]:
            line, _, shown = example.partition("\n")
            printed = output_of(line, rsv)
            if shown and not same_output(shown, printed):
                different.append(f"$ {line}\n{printed}")
    shutil.rmtree(tmp_path / "home")
    assert not different, f"{page.name} should show:\n" + "".join(different)


def command_lines(page):
    text = "".join(block for _, block in blocks_of(page, "sh", "console", "")).replace("\\\n", " ")
    return re.findall(r"(?:^(?:\$ |\w+=\S+ )?|[|&] )rsv (.*?)(?: [|>] .*)?$", text, re.MULTILINE)


@for_each([page for page in PAGES if command_lines(page)])
def test_command_lines_parse(page, rsv, monkeypatch):
    for name, module in MODULES.items():
        monkeypatch.setattr(f"rsv_stream.cli.{module}.{name}_command", lambda args: None)
    results = {line: rsv(*shlex.split(line, comments=True)) for line in command_lines(page)}
    assert {line: result.err for line, result in results.items() if result.status} == {}


# Names


@functools.cache
def flags_of(command):
    """Those that its help lists, without those that a description only mentions."""
    with contextlib.redirect_stdout(io.StringIO()) as printed, pytest.raises(SystemExit):
        main([command, "--help-all"])
    listed = re.findall(r"^  (-.*?)(?:  |$)", printed.getvalue(), re.MULTILINE)
    return {*FLAG.findall(" ".join(listed)), "--help-all"}


def flags_of_scripts(*paths):
    return {flag for path in paths for flag in re.findall(r'"(--[a-z-]+)"', text_of(path))}


def real_flags(code, page):
    """The flags that a piece of code may hold, or None if it calls another program."""
    program, *rest = code.split()
    if program == "rsv" and rest and rest[0] in COMMANDS:
        return flags_of(rest[0])
    if program == "python" and rest and rest[0].endswith(".py"):
        script = ROOT / rest[0]
        assert script.exists(), f"{page.name} names {rest[0]}"
        return flags_of_scripts(script) | (flags_of("train") if "add_settings" in text_of(script) else set())
    if program == "rsv" or program.startswith("--"):
        scripts = ROOT.glob("benchmarks/*.py") if page.name == "benchmarks.md" else ()
        dask = {"--memory-limit", "--protocol"} if page.name == "scale.md" else set()
        return dask.union(flags_of_scripts(*scripts), *map(flags_of, COMMANDS))
    return None


@for_each(PAGES[:-1])  # the changelog also names what is gone
def test_flags_in_the_text_exist(page):
    pieces = re.findall(r"`([^`]+)`", BLOCK.sub("", text_of(page)))
    pieces += [line for _, block in blocks_of(page, "sh") for line in block.replace("\\\n", " ").splitlines()]
    known = {code: real_flags(code, page) for code in pieces if code.strip()}
    assert [code for code, real in known.items() if real is not None and set(FLAG.findall(code)) - real] == []


def test_every_page_command_function_and_setting_is_in_the_manual():
    commands, python = text_of(ROOT / "docs/commands.md"), text_of(ROOT / "docs/python.md")
    assert [page.name for page in MANUAL[1:] if f"(docs/{page.name})" not in text_of(MANUAL[0])] == []
    assert [name for name in COMMANDS if not re.search(f"`{name}[` ]", commands)] == []
    functions = [name for name in rsv_stream.__all__ if name.islower() and not name.startswith("_")]
    assert [name for name in functions if f"`{name}(" not in python] == []
    shown = {flag.replace("--no-", "--") for page in MANUAL for flag in FLAG.findall(text_of(page))}
    real = {flag.replace("--no-", "--") for command in COMMANDS for flag in flags_of(command)}
    assert real - shown == set()


# Links


def anchors(page):
    """As GitHub names the headings."""
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", text_of(page)), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@for_each(PAGES)
def test_links_lead_to_their_files_and_headings(page):
    broken = []
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", BLOCK.sub("", text_of(page))):
        target = page.parent / (name or page.name)
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(f"{name}#{anchor}")
    assert broken == []


def test_pages_that_the_source_names_exist():
    sources = [path for folder in ("rsv_stream", "pipelines") for path in (ROOT / folder).rglob("*")]
    texts = [text_of(path) for path in sources if path.suffix in (".py", ".toml")]
    named = {name for text in texts for name in re.findall(r"\bdocs/\w+\.md", text)}
    assert named and [name for name in named if not (ROOT / name).exists()] == []


def test_files_that_the_contributors_guide_names_exist():
    named = re.findall(r"`([\w./]+(?:\.py|\.sh|/))`", text_of(ROOT / "CONTRIBUTING.md"))
    assert [
        name for name in named if not any((top / name).exists() for top in (ROOT, ROOT / "rsv_stream"))
    ] == []
