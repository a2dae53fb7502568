import itertools
import math
import random
from statistics import fmean

import pytest
from hypothesis import given
from hypothesis import strategies as st

from loopharness.evals.comparison.estimates import lift_interval, mean_interval, pass_at_k, pass_hat_k, t_critical

# Each is a population of cases: their pass rates on the baseline and on the candidate, equally likely.
POPULATIONS = {
    "no difference": [(0.5, 0.5)],
    "a uniform lift": [(0.4, 0.7), (0.1, 0.3), (0.8, 0.9)],
    "cases that go wholly one way or the other": [(0, 1), (1, 0)],
    "a rare case that differs": [(1, 1)] * 9 + [(1, 0)],
    "nearly always a win": [(0, 1)] * 6 + [(1, 0)],
}


@pytest.mark.parametrize(
    ("confidence", "freedom", "tabled"),
    [(0.95, 1, 12.706), (0.95, 2, 4.303), (0.95, 5, 2.571), (0.99, 10, 3.169), (0.95, 1000, 1.962)],
)
def test_t_agrees_with_the_tables(confidence, freedom, tabled):
    assert t_critical(confidence, freedom) == pytest.approx(tabled, abs=0.001)


@pytest.mark.parametrize("population", POPULATIONS)
def test_the_interval_covers_the_true_lift(population):
    chance, rates = random.Random(3), POPULATIONS[population]
    truth, runs = fmean(after - before for before, after in rates), 400

    def difference(repetitions):
        before, after = chance.choice(rates)
        return sum((chance.random() < after) - (chance.random() < before) for _ in range(repetitions)) / repetitions

    for cases, repetitions in itertools.product((2, 6, 25), (1, 5)):
        intervals = (lift_interval([difference(repetitions) for _ in range(cases)], 0.95) for _ in range(runs))
        covered = sum(low <= truth <= high for low, high in intervals) / runs
        assert covered > 0.95 - 2 * math.sqrt(0.95 * 0.05 / runs), (cases, repetitions)


def test_a_clean_sweep_is_conclusive_just_when_the_sign_test_says_so():
    assert [lift_interval([1] * cases, 0.95)[0] > 0 for cases in range(1, 8)] == [False] * 5 + [True] * 2


def test_with_many_cases_it_is_the_plain_t_interval():
    chance = random.Random(4)
    differences = [chance.choice((-1, 0, 0, 1, 1)) for _ in range(500)]
    assert lift_interval(differences, 0.95) == pytest.approx(mean_interval(differences, 0.95), abs=0.002)


@given(st.lists(st.floats(-1, 1), min_size=1, max_size=60))
def test_the_interval_holds_the_estimate_has_width_and_mirrors(differences):
    low, high = lift_interval(differences, 0.95)
    assert -1 <= low <= fmean(differences) <= high <= 1
    assert high > low
    assert lift_interval([-each for each in differences], 0.95) == pytest.approx((-high, -low))


@given(st.floats(0, 1), st.integers(1, 8), st.integers(0, 8))
def test_pass_at_k_and_pass_hat_k_are_unbiased(rate, k, spare):
    n = k + spare

    def expected(estimate):
        return sum(math.comb(n, c) * rate**c * (1 - rate) ** (n - c) * estimate(c, n, k) for c in range(n + 1))

    assert (expected(pass_at_k), expected(pass_hat_k)) == pytest.approx((1 - (1 - rate) ** k, rate**k), abs=1e-9)
