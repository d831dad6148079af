"""Problems that a plain LP solver gets wrong, with independently computed answers."""

import numpy as np
import pytest
from scipy import sparse

from credal import CredalSet, ImpossibleEvidenceError, SureLossError
from credal_solvers.lp.solver_choice import SolverChoice
from tests.support import load_cases


@pytest.fixture(params=["highs", "kernel"], autouse=True)
def solver(request, monkeypatch):
    monkeypatch.setattr(SolverChoice, "choose", lambda *_: request.param)


def cases(*kinds):
    chosen = [case for case in load_cases("lp")["cases"] if case["query"]["kind"] in kinds]
    return pytest.mark.parametrize("case", chosen, ids=lambda case: case["id"])


def build(case, form=np.array):
    return CredalSet.from_previsions(
        form(np.reshape(case["gambles"], (-1, case["n"]))), case["lower"]
    )


def answering(case, form):
    query, prior = case["query"], build(case, form)
    if query["kind"] == "condition":
        return prior.condition(set(query["event"]), query["rule"])
    if query["kind"] == "update":
        return prior.update(
            log_likelihood=list(map(float, query["log_likelihood"])), rule=query["rule"]
        )
    return prior


forms = pytest.mark.parametrize("form", [np.array, sparse.csr_array], ids=["dense", "sparse"])


@forms
@cases("avoids_sure_loss")
def test_sure_loss(case, form):
    if case["expected"]:
        assert build(case, form).argmin(np.ones(case["n"])).sum() == pytest.approx(1)
    else:
        with pytest.raises(SureLossError):
            build(case, form)


@forms
@cases("bounds", "condition", "update")
def test_bounds_alone_and_in_a_batch(case, form):
    if case["expected"] == "impossible_event":
        with pytest.raises(ImpossibleEvidenceError):
            answering(case, form)
        return
    model, gamble = answering(case, form), case["query"]["gamble"]
    np.testing.assert_allclose(list(model.bounds(gamble)), case["expected"], rtol=1e-9, atol=0)
    batch = np.random.default_rng(0).normal(size=(20, case["n"]))
    batch[[0, 13]] = gamble
    for ends in np.array(list(model.bounds(batch))).T[[0, 13]]:
        np.testing.assert_allclose(ends, case["expected"], rtol=1e-9, atol=0)


@forms
@cases("vertex_count")
def test_vertex_count(case, form):
    if case["expected"]:
        assert len(build(case, form).vertices()) == case["expected"]
    else:
        with pytest.raises(SureLossError):
            build(case, form)
