"""dask-ml's step gives the same answer in the helper and without it."""

import os
import signal
import sys

import numpy as np
import pytest

from rsv_stream.method.reduction import gram, root_of
from rsv_stream.stages import last_step

TALL = np.random.default_rng(0).standard_normal((300, 12)) * np.geomspace(1, 1e-4, 12)


def assert_exact(axes, singular):
    _, values, right = np.linalg.svd(TALL)
    np.testing.assert_allclose(singular, values[:8], rtol=1e-6)
    np.testing.assert_allclose(np.abs(right[:8] @ axes), np.eye(8), atol=1e-6)


@pytest.fixture
def helper(request, monkeypatch):
    """A new one, whatever this process has imported. A parameter is one more module to leave out."""
    monkeypatch.setattr(last_step, "_helpers", {})
    with monkeypatch.context() as patch:
        changes = "import os; os.sched_setscheduler = print; "  # other tests may leave no core idle
        if needed := getattr(request, "param", None):
            changes += f"from rsv_stream.stages import lean_import as lean; lean._UNCALLED += ({needed!r},); "
        patch.setattr(last_step, "_SERVE", changes + last_step._SERVE)
        patch.delitem(sys.modules, "dask_ml.decomposition", raising=False)
        last_step.start_helper()
    yield last_step._helpers[os.getpid()].process
    last_step._end_helper()


def test_the_helper_answers_as_all_of_dask_ml_does(helper, monkeypatch):
    question = root_of(gram(TALL)), 8, 0
    whole = last_step._decompose(*question)
    monkeypatch.setattr(last_step, "_STARVED_SHARE", -1)
    monkeypatch.setattr(last_step, "_decompose", None)
    for _ in range(2):
        answer = last_step.principal_axes(*question)
        assert_exact(*answer)
        np.testing.assert_equal(answer, whole)


@pytest.mark.parametrize("helper", ["dask.array", "sklearn.base"], indirect=True)
def test_a_helper_that_has_left_out_too_much_is_given_up(helper, monkeypatch):
    monkeypatch.setattr(last_step, "_STARVED_SHARE", -1)
    assert_exact(*last_step.principal_axes(root_of(gram(TALL)), 8, 0))
    assert helper.poll() is not None


@pytest.mark.skipif(sys.platform != "linux", reason="only there does it wait for an idle core")
@pytest.mark.parametrize("fate", ["SIGSTOP", "SIGKILL"])
def test_a_starved_or_dead_helper_is_given_up(helper, fate):
    helper.send_signal(getattr(signal, fate))
    assert_exact(*last_step.principal_axes(root_of(gram(TALL)), 8, 0))
    assert helper.poll() is not None
