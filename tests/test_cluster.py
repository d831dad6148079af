"""`workers=` on Dask's distributed scheduler, and credal mapped over a Dask array."""

import dask.array as da
import numpy as np
import pytest
from distributed import Client, LocalCluster

from credal import Assessments, CredalSet, P, Space, im
from credal_solvers.runtime.parallel import spread
from tests import oracle
from tests.im.support import normal_fit, normal_sample

pytestmark = pytest.mark.slow

WORKER_BYTES = 700e6


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": None, "memory_limit": WORKER_BYTES}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        Client(cluster) as client,
    ):
        yield client


class Counted:
    """Asserts that work was really sent."""

    def __init__(self, client):
        self.executor, self.sent = client.get_executor(), 0
        submit = self.executor.submit

        def counted(*job):
            self.sent += 1
            return submit(*job)

        self.executor.submit = counted

    def __enter__(self):
        return self.executor

    def __exit__(self, error, *_):
        assert error or self.sent


def test_batches_equal_local_ones(client):
    rng = np.random.default_rng(0)
    polytope = CredalSet.from_previsions(*oracle.dense(rng, 6, 9))
    many = CredalSet.contamination(rng.dirichlet(np.ones(6), 600), 0.1)
    queries = rng.normal(size=(600, 6))
    for model in [polytope, polytope.update(rng.random(6)), many, many.condition({0, 1, 2})]:
        with Counted(client) as workers:
            np.testing.assert_allclose(
                model.lower(queries, workers=workers), model.lower(queries), rtol=1e-9
            )


def test_a_coherence_check_equals_the_exact_one(client):
    rng = np.random.default_rng(1)
    events = rng.random((40, 12)) < 0.5
    events[0] = events[1] | events[2]
    beliefs = Assessments(
        Space(12),
        [P(event) >= round(0.7 * event.mean(), 2) for event in events[1:]] + [P(events[0]) >= 0.01],
    )
    with Counted(client) as workers:
        remote = beliefs.check(workers=workers).tightened
    # Each process has its own warm starts, so the last digit may differ. Fractions are the judge.
    exact = beliefs.check(exact=True).tightened
    assert [(t.statement, t.side) for t in remote] == [(t.statement, t.side) for t in exact]
    assert [t.value for t in remote] == pytest.approx([t.value for t in exact], rel=1e-14, abs=0)
    assert len(remote)


def test_a_seeded_simulated_model_equals_the_local_one(client):
    grid, data = np.linspace(-1, 1, 11), [0.1, 0.9, -0.3, 0.5]
    prior = CredalSet.from_possibility(1 - grid**2 / 2)

    def contour(workers, seed=7):
        options = {"draws": 500, "seed": seed, "workers": workers, "progress": False}
        model = im.SimulatedModel(normal_fit, normal_sample, grid, prior, **options)
        return model.observe(data).contour.tolist()

    with Counted(client) as workers:
        assert contour(workers) == contour(1) != contour(1, seed=8)


def test_a_workers_error_reaches_the_caller_as_itself(client):
    model = CredalSet.vacuous(2)
    with pytest.raises(ValueError, match="NaN"), Counted(client) as workers:
        list(spread(model.lower, [[0, 1], [0, np.nan], [1, 1]], workers))


def test_an_array_larger_than_the_clusters_memory(client):
    rows = 20_000_000
    gambles = da.random.default_rng(0).random((rows, 10), chunks=(100_000, 10))
    assert gambles.nbytes > 2 * WORKER_BYTES
    model = CredalSet.contamination(np.full(10, 0.1), 0.2)
    lowers = gambles.map_blocks(model.lower, drop_axis=1, meta=np.empty(0))
    assert lowers.mean().compute() == pytest.approx(0.8 / 2 + 0.2 / 11, abs=2e-4)
