"""Most scripts take too long to run here, but a name that moves must not break them unnoticed."""

import runpy
import sys

import pytest

from tests.cluster.servers import ROOT

pytestmark = pytest.mark.slow

SCRIPTS = sorted([*ROOT.glob("benchmarks/*.py"), *ROOT.glob("pipelines/*.py")])


@pytest.mark.parametrize("script", SCRIPTS, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_a_script_imports_and_shows_its_help(script, monkeypatch, capsys):
    monkeypatch.syspath_prepend(script.parent)
    monkeypatch.setattr(sys, "argv", [script.name, "--help"])
    if '"__main__"' not in script.read_text("utf-8"):  # others import it
        assert runpy.run_path(str(script))["__doc__"]
        return
    with pytest.raises(SystemExit) as ending:
        runpy.run_path(str(script), run_name="__main__")
    assert ending.value.code == 0 and capsys.readouterr().out.startswith("usage: ")
