"""Runs the manual's examples: `python` blocks, and the `$` lines of `console` blocks, page by page."""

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
from rsv_stream.cli.main import COMMANDS, main
from rsv_stream.settings import FIELDS, GROUPS, flag

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
EXAMPLE = re.compile(r"^```(python|console)\n(.*?)^```", re.MULTILINE | re.DOTALL)


@pytest.fixture(scope="module")
def home(data, tmp_path_factory):
    """What the examples take for granted: `corpus/`, `more/`, speeches, a treebank and `wiki.zarr`."""
    folder = tmp_path_factory.mktemp("docs")
    with lzma.open(data / "corpus" / "enwiki-00.txt.xz") as text:
        for name in ("corpus/part-0.txt", "corpus/part-1.txt", "more/part-2.txt"):
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).write_bytes(b"".join(text.readlines(1_500_000)))
    with lzma.open(data / "tasks" / "corpora" / "sotu.jsonl.xz") as speeches:
        (folder / "speeches.jsonl").write_bytes(b"".join(speeches.readlines()[::2]))
    shutil.copy(data / "eval" / "ud" / "en_ewt-ud-train.conllu.xz", folder)
    rsv_stream.train(folder / "corpus", folder / "wiki.zarr", quiet=True)
    (folder / "wiki.zarr").rename(folder / "trained")
    return folder


def run_line(line):
    if line.startswith("rsv ") and not re.search("[|<>]", line):
        assert main(shlex.split(line, comments=True)[1:]) == 0, line
    else:
        path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
        subprocess.run(["bash", "-o", "pipefail", "-c", line], check=True, env=os.environ | {"PATH": path})


def pages_of_examples():
    today = {page.name: EXAMPLE.findall(page.read_text("utf-8")) for page in PAGES}
    yield from (pytest.param(name, blocks, id=name) for name, blocks in today.items() if blocks)


@pytest.mark.slow
@pytest.mark.parametrize(("page", "blocks"), list(pages_of_examples()))
def test_examples_run(page, blocks, home, monkeypatch):
    monkeypatch.chdir(home)
    before, names = set(home.iterdir()), {"__name__": "example"}
    shutil.copytree("trained", "wiki.zarr")
    try:
        for kind, block in blocks:
            if kind == "python":
                exec(compile(block, page, "exec"), names)
            for line in re.findall(r"^\$ (.*)", block, re.MULTILINE) if kind == "console" else ():
                run_line(line)
    finally:
        for path in set(home.iterdir()) - before:
            shutil.rmtree(path) if path.is_dir() else path.unlink()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def anchors(page):
    """As GitHub names the headings."""
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_their_headings(page):
    links = re.findall(r"\]\((?!https?:)([^)#]*)#([^)]+)", page.read_text("utf-8"))
    assert [link for link in links if link[1] not in anchors(page.parent / (link[0] or page.name))] == []


def test_every_page_command_and_setting_is_in_the_manual():
    manual, readme = "".join(page.read_text("utf-8") for page in PAGES), PAGES[0].read_text("utf-8")
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in readme] == []
    assert [
        name for name in COMMANDS if f"`{name}" not in (ROOT / "docs/commands.md").read_text("utf-8")
    ] == []
    flags = [name for name in FIELDS if GROUPS[name] not in ("python", "internal")]
    assert [name for name in flags if not re.search(f"--(no-)?{flag(name)[2:]}", manual)] == []
