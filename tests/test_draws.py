"""Draws as samplers write them, and claims as users give them."""

import gzip

import arviz as az
import numpy as np
import pandas as pd
import polars as pl
import pytest
import xarray as xr
from scipy import stats

import bayescheck as bc

RNG = np.random.default_rng(0)
MU, THETA = RNG.normal(size=(4, 300)), RNG.normal([[1, 2, 3], [4, 5, 6]], size=(4, 300, 2, 3))
IDATA = az.from_dict({"posterior": {"mu": MU, "theta": THETA}})
TABLE = pd.DataFrame(
    {"chain": np.repeat(range(4), 300), "draw": np.tile(range(300), 4), "mu": MU.ravel()}
    | {f"theta[{i},{j}]": THETA[..., i, j].ravel() for j in range(3) for i in range(2)}
)
SHUFFLED = TABLE.sample(frac=1, random_state=0)


def assert_same_draws(result, chains=slice(None)):
    assert list(result.idata.posterior) == ["mu", "theta"]
    np.testing.assert_array_equal(result.idata.posterior["mu"], MU[chains])
    np.testing.assert_array_equal(result.idata.posterior["theta"], THETA[chains])


@pytest.mark.parametrize(
    "source",
    [
        {"mu": MU.tolist(), "theta": THETA},
        {"posterior": {"mu": MU, "theta": THETA}, "sample_stats": {"diverging": MU > 9}},
        {"mu": MU, "theta": THETA, "diverging": MU > 9, "num_steps": MU * 0 + 7},
        az.extract(IDATA),
        az.extract(IDATA).isel(sample=RNG.permutation(1200)),
        IDATA.posterior.to_dataset().transpose("draw", ..., "chain"),
        IDATA.posterior.to_dataset().rename(chain="walker", draw="step"),
        SHUFFLED,
        SHUFFLED.assign(model="first"),
        SHUFFLED.set_index(["chain", "draw"]),
        SHUFFLED.rename(columns={"chain": ".chain", "draw": ".iteration"}),
        SHUFFLED.to_dict("list"),
        pl.from_pandas(SHUFFLED),
    ],
)
def test_draws_in_memory_go_by_their_labels(source):
    assert_same_draws(bc.diagnose(source))


def test_a_lone_chain():
    for source in (IDATA.sel(chain=0), {"mu": MU[0], "theta": THETA[0]}, TABLE[:300].iloc[:, 2:]):
        assert_same_draws(bc.diagnose(source), slice(1))


def test_labelled_chains_may_outnumber_their_draws():
    x = RNG.normal(size=(256, 200))
    assert bc.diagnose(xr.DataArray(x, dims=("chain", "draw"))).verdict == "consistent"
    with pytest.raises(bc.InputError, match="more chains than draws"):
        bc.diagnose(x)


def test_tables_in_files(tmp_path):
    SHUFFLED.to_csv(tmp_path / "a.csv")
    SHUFFLED.to_parquet(tmp_path / "b")
    (tmp_path / "c").write_bytes(gzip.compress(SHUFFLED.to_csv(sep="\t").encode("utf-16")))
    SHUFFLED.to_csv(tmp_path / "d", sep=";", decimal=",", index=False)
    SHUFFLED.to_csv(tmp_path / "e", sep=" ", index=False)
    for name in ("a.csv", "b", "c", "d", "e"):
        assert_same_draws(bc.diagnose(tmp_path / name))


def stan_files(folder, settings="", warmup=0, marker="# Adaptation terminated\n", depth=3):
    """With matrices by column and counted from 1, as CmdStan writes them."""
    for chain in range(4):
        table = pd.DataFrame({"lp__": -MU[chain], "treedepth__": depth, "divergent__": 0})
        table = table.assign(energy__=MU[chain], mu=MU[chain])
        for j, i in np.ndindex(3, 2):
            table[f"theta.{i + 1}.{j + 1}"] = THETA[chain, :, i, j]
        header, *rows = table.to_csv(index=False).splitlines(keepends=True)
        early = ",".join(["99"] * len(table.columns)) + "\n"
        text = f"# model = m\n{settings}{header}{early * warmup}{marker}{''.join(rows)}# Elapsed\n"
        (folder / f"chain_{chain}.csv").write_text(text)
    return sorted(folder.glob("chain_*.csv"))


SAVED_WARMUP = "#  num_warmup = 100\n#  save_warmup = true\n#  thin = 3\n"


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"settings": SAVED_WARMUP, "warmup": 34},
        {"settings": SAVED_WARMUP, "warmup": 34, "marker": ""},
    ],
)
def test_cmdstan_files_without_their_warmup(tmp_path, options):
    assert_same_draws(bc.diagnose(stan_files(tmp_path, **options)))


def test_cmdstan_names_and_limits_are_its_own(tmp_path, invoke, unpainted):
    files = stan_files(tmp_path, "#   max_depth = 3\n")
    result = bc.diagnose(files, variables="theta")
    assert result.checks[0].name == "tree_depth"
    assert result.parameters["theta[2,1]"].nuts.mean == pytest.approx(THETA[..., 1, 0].mean())
    result.save(tmp_path / "saved")
    assert bc.load(tmp_path / "saved").draws.names == result.draws.names
    files = stan_files(tmp_path, "#   max_depth = 12\n", depth=10)
    assert invoke("diagnose", *files).exit_code == 0
    assert (
        bc.check_draws(files, {"theta": stats.norm([[1, 2, 3], [4, 5, 6]])}).verdict == "consistent"
    )


def test_what_is_not_a_set_of_chains_is_refused(tmp_path):
    def refused(source, message):
        with pytest.raises(bc.InputError, match=message):
            bc.diagnose(source)

    files = stan_files(tmp_path)
    refused([*files, files[0]], "named twice")
    text = files[1].read_text()
    files[1].write_text(text[: text.rindex(",")])
    refused(files, "cut short in its last draw")
    files[1].write_text("".join(text.splitlines(keepends=True)[:100]))
    refused(files, "has 97 draws")
    refused(stan_files(tmp_path, "# method = variational\n"), "no Markov chain")
    refused(TABLE.melt(["chain", "draw"]), "one row a draw")
    refused(TABLE.assign(mu=["oops", *TABLE.mu[1:]]), "'mu': 'oops' is not a number")
    refused(az.extract(IDATA).isel(sample=slice(None, None, 7)), "a selection")
    refused({"a": MU, "b": MU[:, :100]}, "numbers of chains and draws differ")
    refused({"a": MU * 1j}, "real numbers")


@pytest.mark.slow
@pytest.mark.parametrize(
    "claim",
    [
        stats.beta(0.5, 10.5),
        stats.beta(3, 0.1),
        stats.gamma(0.3, loc=5),
        stats.lognorm(3),
        stats.invgamma(2),
        stats.uniform(2, 3),
        stats.cauchy(),
    ],
)
def test_a_bare_log_density_is_integrated_up_to_its_own_bounds(claim):
    levels = np.random.default_rng(0).random((4, 1000))
    assert bc.check_draws(claim.ppf(levels), claim.logpdf).verdict == "consistent"
    assert bc.check_draws(claim.ppf(levels**1.25), claim.logpdf).verdict == "disagree"


def test_scipys_normal_inverse_gamma_is_a_mean_and_a_variance():
    rng = np.random.default_rng(0)
    variance = 4 / rng.gamma(5, size=(4, 1000))
    mean, claim = rng.normal(1, np.sqrt(variance / 2)), stats.normal_inverse_gamma(1, 2, 5, 4)
    assert bc.check_draws({"m": mean, "v": variance}, claim).verdict == "consistent"
    assert bc.check_draws({"m": mean, "v": np.sqrt(variance)}, claim).verdict == "disagree"


@pytest.mark.parametrize(
    ("claim", "name"),
    [
        (stats.gaussian_kde(MU[0]), "gaussian_kde"),
        (stats.vonmises(1, loc=2), "vonmises"),
        (stats.vonmises(1, loc=2).logpdf, "vonmises"),
        (stats.norm().pdf, "pdf"),
    ],
)
def test_a_claim_that_would_be_misread_is_refused_by_name(claim, name):
    with pytest.raises(bc.InputError, match=f"is a {name},"):
        bc.check_draws(MU, claim)


def test_our_own_posterior_is_a_claim():
    rng = np.random.default_rng(0)
    coin = bc.fit("bernoulli", successes=7, trials=10, check=False).posterior
    dice = bc.fit("multinomial", [3, 4, 9], prior="Dirichlet(1, 1, 1)", check=False).posterior
    for claim, right, wrong in (
        (coin, rng.beta(8, 4, (4, 1000)), rng.beta(7, 4, (4, 1000))),
        (coin["theta"], rng.beta(8, 4, (4, 1000)), rng.beta(7, 4, (4, 1000))),
        (dice, rng.dirichlet([4, 5, 10], (4, 1000)), rng.dirichlet([5, 4, 10], (4, 1000))),
    ):
        assert bc.check_draws(right, claim).verdict == "consistent"
        assert bc.check_draws(wrong, claim).verdict == "disagree"
