"""A setting that a record lacks means what its release did, and changes no fingerprint until it is used."""

import numpy as np
import pytest

import rsv_stream
from rsv_stream import RsvError
from rsv_stream.store.run import Run
from rsv_stream.transformer import RsvVectorizer
from tests.growth.runs import QUICK, SMALL
from tests.later_settings import add_setting
from tests.releases.archives import Release
from tests.releases.write import TEXTS, digest_of_counts

GROUPS = ["input", "tokens", "method"]


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    """Any one will do."""
    return Release("0.2.0", tmp_path_factory.mktemp("release"))


def texts(run):
    return {part for part in Run(run).parts() if part.startswith("text-")}


@pytest.mark.parametrize("group", GROUPS)
def test_a_released_run_answers_and_grows(release, copy, monkeypatch, group):
    add_setting(monkeypatch, "made_up", group, 7)
    run = copy("paper")
    assert rsv_stream.load(run).settings.get("made_up") == (None if group == "input" else 7)
    assert RsvVectorizer(run).fit_transform(TEXTS).shape == (len(TEXTS), 8)
    np.testing.assert_allclose(
        release.unpickled("vectorizer").transform(TEXTS), release.answers["vectorizer"], atol=1e-6
    )
    model = rsv_stream.update(run, release.folder / "2.txt", **QUICK)
    assert digest_of_counts(model) == release.answers["paper"]["updated"]["counts"]


@pytest.mark.parametrize("group", GROUPS)
def test_nothing_is_read_or_computed_again(release, tmp_path, monkeypatch, group):
    text, run, steps = release.folder / "0.txt", tmp_path / "run", []
    rsv_stream.train(text, run, **SMALL)
    before = set(Run(run).parts())
    add_setting(monkeypatch, "made_up", group, 7)
    rsv_stream.train(text, run, progress=steps.append, **SMALL)
    assert not steps and set(Run(run).parts()) == before


@pytest.mark.parametrize("group", ["input", "tokens"])
@pytest.mark.slow
def test_another_value_has_the_text_read_again(release, tmp_path, monkeypatch, group):
    add_setting(monkeypatch, "made_up", group, 7)
    text, run = release.folder / "0.txt", tmp_path / "run"
    rsv_stream.train(text, run, **SMALL)
    before = texts(run)
    rsv_stream.train(text, run, made_up=8, **SMALL)
    assert texts(run).isdisjoint(before)


def test_an_old_run_keeps_the_old_way_where_the_default_is_new(release, copy, monkeypatch):
    add_setting(monkeypatch, "made_up", "tokens", 7, before=3)
    run = copy("paper")
    with pytest.raises(RsvError, match="--made-up"):
        rsv_stream.update(run, release.folder / "2.txt", made_up=7)
    assert rsv_stream.update(run, release.folder / "2.txt", **QUICK).settings["made_up"] == 3
