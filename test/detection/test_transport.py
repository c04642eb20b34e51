import numpy as np
import pytest
from scipy.optimize import linprog

from owod_ros.learning.transport import curriculum, id_scores, partial_transport, select
from owod_ros.runtime.text import normalize


@pytest.mark.parametrize("alpha", [1.0, 1.5, 4.0])
def test_the_plan_meets_its_constraints_and_costs_what_the_exact_programme_does(alpha):
    rows, columns = 12, 20
    cost = np.random.default_rng(0).random((rows, columns))
    exact = linprog(
        cost.ravel(),
        A_eq=np.kron(np.eye(rows), np.ones(columns)),
        b_eq=np.full(rows, 1 / rows),
        A_ub=np.kron(np.ones(rows), np.eye(columns)),
        b_ub=np.full(columns, alpha / columns),
    )
    plan = partial_transport(cost, alpha, epsilon=0.002, iterations=50_000, tolerance=1e-5)
    np.testing.assert_allclose(plan.sum(1), 1 / rows)
    assert plan.sum(0).max() <= alpha / columns * 1.001
    assert (plan * cost).sum() == pytest.approx(exact.fun, abs=1e-3)


def test_costs_that_underflow_the_plain_kernel_give_a_finite_plan():
    cost = np.random.default_rng(0).uniform(1.5, 2, (5, 9)).astype(np.float32)
    assert not np.exp(-cost / 0.01).any()
    assert partial_transport(cost, 2).sum() == pytest.approx(1, abs=1e-3)


def test_id_scores_are_full_for_near_attributes_and_empty_for_far_ones():
    cost = np.tile([0.1, 0.1, 0.9, 0.9], (3, 1))
    np.testing.assert_allclose(id_scores(partial_transport(cost, 2), 2), [1, 1, 0, 0], atol=1e-3)


def test_the_curriculum_ends_at_its_target_capped_at_the_pool():
    assert curriculum(400, 25, 4) == (pytest.approx(2), [200, 100, 50, 25])
    assert curriculum(30, 100, 4) == (1, [30] * 4)


def test_selection_keeps_25_attributes_a_class_and_they_are_the_relevant_ones():
    rng = np.random.default_rng(0)
    objects = normalize(rng.normal(size=(2, 64)))
    pool = normalize(np.concatenate([np.repeat(objects, 25, 0), np.zeros((150, 64))]) + rng.normal(0, 0.1, (200, 64)))
    assert np.flatnonzero(select(objects, pool)).tolist() == list(range(50))
