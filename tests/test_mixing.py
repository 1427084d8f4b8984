"""With the ranks shared, ESS, R-hat and MCSE are still those that ArviZ gives by itself."""

import numpy as np
import pytest
from arviz_stats.base import array_stats as az
from scipy import signal, stats

from bayescheck.analysis.draws.chains import Sample, effective_size
from bayescheck.analysis.draws.mixing import bfmi, ess_mean, largest_ess, ranks

ROUNDING = 1e-9
"""The same sums are taken in another order."""


def series(shape):
    """Chain by draw by kind."""
    x = np.random.default_rng(0).normal(size=shape)
    memories = (signal.lfilter([1], [1, -rho], x) for rho in (-0.99, -0.6, 0.5, 0.95, 1))
    tied = np.round(x), x > 0, np.maximum(x, 0), x.clip(None, 0.5), np.arange(x.size) % 2
    chain = np.arange(shape[0])[:, None]
    odd = x + chain, x * (1 + chain), x * (chain != 1), x / x[:, ::-1] ** 3, 1e6 + x
    return np.stack([np.reshape(one, shape) for one in (x, *memories, *tied, *odd)], axis=-1)


@pytest.mark.parametrize("shape", [(4, 1000), (3, 101), (1, 1001), (2, 8), (4, 9), (2, 14)])
def test_mixing_is_arvizs(shape):
    sample = Sample(series(shape))
    for i in range(sample.values.shape[2]):
        x = sample.of(i)
        chains = x if len(x) > 1 else x[:, :-1].reshape(2, -1)
        with np.errstate(all="ignore"):
            expected = {
                "mcse_mean": az.mcse(x, method="mean"),
                "ess_bulk": az.ess(x, method="bulk"),
                "ess_tail": az.ess(x, method="tail", prob=(0.05, 0.95)),
                "r_hat": az.rhat(chains),
            }
        expected = {name: float(figure) for name, figure in expected.items()}
        assert vars(sample.mixing(i)) == pytest.approx(expected, rel=ROUNDING), i
        assert effective_size(x) == pytest.approx(az.ess(x, method="mean"), rel=ROUNDING)


@pytest.mark.parametrize("odd", [0.1, np.nan, np.inf])
def test_a_constant_or_broken_scalar_has_no_figures_and_spoils_no_others(odd):
    good = series((4, 100))[..., 0]
    bad = np.where(good > 2, odd, 0.1)
    sample = Sample(np.stack([bad, good], axis=-1))
    assert np.isnan([*vars(sample.mixing(0)).values(), effective_size(bad)]).all()
    assert sample.mixing(1).ess_bulk == pytest.approx(az.ess(good), rel=ROUNDING)


@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_ess_does_not_depend_on_the_unit(unit):
    x = series((4, 100))[..., 3]
    assert effective_size(unit * x) == pytest.approx(az.ess(x, method="mean"), rel=ROUNDING)


def test_ranks_and_bfmi():
    x = series((4, 100))
    np.testing.assert_array_equal(ranks(x.T), stats.rankdata(x.T, axis=-1))
    np.testing.assert_allclose(bfmi(x[..., :6]), [az.bfmi(x[..., i]) for i in range(6)])


@pytest.mark.parametrize("shape", [(4, 1000), (1, 9)])
def test_no_ess_is_above_the_cap(shape):
    x = np.moveaxis(series(shape), 2, 0)
    assert np.nanmax(ess_mean(x)) <= largest_ess(x[0].size) * (1 + ROUNDING)
