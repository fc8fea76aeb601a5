import numpy as np
import pytest
from probes import load_probe

from edgetrack.tracking.methods.curves import curve_table

probe = load_probe("probe_gramil")
ONE = 2**16


def looked_up(function, values):
    return np.array([function(curve_table(), round(value * ONE)) for value in values]).T / ONE


def test_logistic_and_softplus():
    x = np.r_[np.linspace(-20, 20, 4001), -30000, 30000]
    logistic, softplus = looked_up(probe.signed_curves, x)
    assert logistic == pytest.approx((1 + np.tanh(x / 2)) / 2, abs=5e-5)
    assert softplus == pytest.approx(np.logaddexp(0, x), abs=6e-5)


def test_exponential_and_logarithm():
    x = np.unique(np.round(np.geomspace(1, 2**31 - 1, 3000))) / ONE
    decay, logarithm = looked_up(probe.positive_curves, x)
    assert decay == pytest.approx(np.exp(-x), abs=1.5e-4)
    assert logarithm == pytest.approx(np.log(x), abs=5e-5)


@pytest.mark.parametrize("seed", range(20))
def test_noisy_or_is_one_minus_the_product(seed):
    log_odds = np.random.default_rng(seed).normal(-3, 1.5, 9)
    evidence = looked_up(probe.signed_curves, log_odds)[1].sum()
    probability, loss = looked_up(probe.positive_bag, [evidence]).ravel()
    expected = 1 - np.prod(1 - 1 / (1 + np.exp(-log_odds)))
    assert probability == pytest.approx(expected, abs=3e-4)
    assert loss == pytest.approx(-np.log(expected), abs=2e-3)


def test_one_confident_instance_makes_a_confident_bag():
    evidence = looked_up(probe.signed_curves, [8] + [-20] * 44)[1].sum()
    assert looked_up(probe.positive_bag, [evidence])[0] > 0.999


def test_bag_loss_is_finite_at_both_ends():
    assert looked_up(probe.positive_bag, [0, 2**40])[1] == pytest.approx([np.log(ONE), 0], abs=1e-3)
