"""How often the checks err, on right answers and on wrong ones. Usage: error_rates.py [RUNS]"""

import sys
from collections import Counter
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import signal, stats

import bayescheck as bc
from bayescheck.analysis.checks.draws import Expected
from bayescheck.analysis.checks.sampler import Sampler, check_sampler
from bayescheck.analysis.references.summaries import Interval
from bayescheck.analysis.residual import residual
from bayescheck.analysis.routes import Routes
from bayescheck.models.distributions.given import FromScipy
from bayescheck.models.families.model import FamilyModel
from bayescheck.models.priors.joint import Dirichlet
from timing import heading, row


def random_fit(seed: int) -> dict[str, Any]:
    """A family, a prior and data, over many sizes and scales. A fifth are not conjugate."""
    rng = np.random.default_rng(seed)
    n, p = int(10 ** rng.uniform(0, 3.5)), rng.uniform(0.05, 0.95)
    a, b = 10 ** rng.uniform(-0.3, 1.5, 2)
    unit, trials = 10 ** rng.uniform(-9, 9), int(10 ** rng.uniform(0, 12))
    beta, gamma, x = f"Beta({a}, {b})", f"Gamma({a}, {b * unit})", unit * rng.normal(1, 2, n + 4)
    options = [
        {"family": "bernoulli", "values": rng.random(n) < p, "prior": beta},
        {
            "family": "binomial",
            "successes": rng.binomial(trials, p**4),
            "trials": trials,
            "prior": beta,
        },
        {"family": "geometric", "values": rng.geometric(p, n), "prior": beta},
        {
            "family": "negative-binomial",
            "values": rng.negative_binomial(3, p, n),
            "size": 3,
            "prior": beta,
        },
        {"family": "poisson", "values": rng.poisson(a / b, n), "exposure": unit, "prior": gamma},
        {"family": "exponential", "values": rng.exponential(unit, n), "prior": gamma},
        {"family": "gamma", "values": rng.gamma(3, unit, n), "shape": 3},
        {"family": "normal", "values": x[:n], "sigma": 2 * unit, "prior": f"Normal(0, {a * unit})"},
        {"family": "normal", "values": x, "mu": unit},
        {"family": "normal", "values": x},
        {
            "family": "lognormal",
            "values": np.exp(x[:n] / unit),
            "prior": f"NormalInverseGamma(0, 1, {a + 1}, {b})",
        },
        {
            "family": "multinomial",
            "values": rng.multinomial(n, [p / 2, p / 2, 1 - p]),
            "prior": f"Dirichlet({a})",
        },
        {
            "family": "bernoulli",
            "values": rng.random(n) < p,
            "prior": f"LogitNormal(0, {1 + p / 3})",
        },
        {
            "family": "normal",
            "values": x[:n],
            "sigma": 2 * unit,
            "prior": f"Laplace({unit}, {unit / b})",
        },
        {
            "family": "normal",
            "values": x,
            "prior": f"mu ~ Normal(0, {5 * unit}); sigma ~ HalfNormal({a * unit})",
        },
    ]
    return options[seed % len(options)]


def right_draws(seed: int) -> str:
    """Autocorrelated chains with the claimed marginal."""
    law = [stats.norm(), stats.gamma(2), stats.beta(0.5, 3), stats.t(5), stats.lognorm(1)][seed % 5]
    rho = [0, 0.3, 0.5][seed % 3]
    noise = np.random.default_rng(seed).normal(size=(4, 1050))
    chains = signal.lfilter([(1 - rho**2) ** 0.5], [1, -rho], noise)[:, 50:]
    return bc.check_draws(law.ppf(stats.norm.cdf(chains)), law).verdict


def off_by_one() -> Iterable[str]:
    """Each parameter of each conjugate posterior, one too high and one too low."""
    rng = np.random.default_rng(0)
    for seed in range(12):
        start = bc.fit(**random_fit(seed), check=False).family_model
        family = start.family
        values = np.array([marginal.ppf(0.5) for marginal in start.closed_form.marginals])
        truth = family.space.split(values / (values.sum() if family.space.is_simplex else 1))
        for n in 10.0 ** np.arange(10):
            size = family.of_size(n + 2 * (not start.prior.proper))
            routes = Routes(start.given(family.simulate(size, rng, *truth)))
            for claim in _neighbours(routes.model):
                yield residual(routes.density, claim, routes.bulk(routes.reference)).verdict


def _neighbours(model: FamilyModel) -> Iterable[Callable[[Any], Any]]:
    law = model.closed_form.source
    for step in (1, -1):
        if isinstance(law, Dirichlet):
            for a in law.a + step * np.eye(law.size):
                yield lambda rows, a=a: np.log(rows) @ (a - 1)
            continue
        for name, value in vars(law).items():
            # Where a parameter carries the data's units, "one" is one observation's worth.
            other = replace(
                law,
                **{
                    name: value
                    + step * min(abs(value) / 2, max(1, abs(value) / (model.statistics.n + 1)))
                },
            )
            if hasattr(other, "logpdf"):
                yield lambda rows, other=other: other.logpdf(rows[:, 0])
            else:
                yield model.family.closed_form(other, model.family.of_size(0)).log_density


def wrong_reference(task: tuple[int, float, float]) -> str:
    """NUTS, at the default effort, against a posterior that is shifted or stretched."""
    seed, shift, stretch = task
    fit = random_fit(15 * seed + [0, 2, 4, 5, 7][seed % 5])
    routes = Routes(bc.fit(**fit, check=False).family_model)
    (right,) = routes.reference.marginals
    twin = right.to_scipy()
    shapes, loc, scale = twin.args, 0, twin.kwds.get("scale", 1)
    if twin.dist.name == "norm":
        shapes, (loc, scale) = [], twin.args
    moved = right.mean + shift * right.sd + stretch * (loc - right.mean)
    wrong = Expected("x", "x", 0, FromScipy(twin.dist(*shapes, loc=moved, scale=stretch * scale)))
    with ExitStack() as stack:
        sampler = Sampler(routes, seed, stack)
        return check_sampler(sampler, [wrong], (), None, Interval()).checks[-1].verdict


def wrong_claim(task: tuple[int, float, float]) -> str:
    """`check_draws` on 4 × 1000 independent draws."""
    seed, shift, stretch = task
    return bc.check_draws(
        np.random.default_rng(seed).normal(size=(4, 1000)), stats.norm(shift, stretch)
    ).verdict


def report(label: str, verdicts: Iterable[str]) -> None:
    counts = Counter(map(str, verdicts))
    row(
        label,
        *(
            f"{n:,}"
            for n in (
                counts.total(),
                counts["agree"] + counts["consistent"],
                counts["inconclusive"],
                counts["disagree"],
            )
        ),
    )


if __name__ == "__main__":
    count = int(sys.argv[1]) if sys.argv[1:] else 10_000
    heading("Error rates", "what was checked", "runs", "passed", "inconclusive", "disagree")
    with ProcessPoolExecutor() as pool:
        report("Right: `check_draws`", pool.map(right_draws, range(count), chunksize=100))
        for error, sizes in (
            ("shift of 0.1 sd", [(0.1, 1), (-0.1, 1)]),
            ("sd off by 10%", [(0, 1.1), (0, 0.9)]),
        ):
            tasks = [(seed, *sizes[seed % 2]) for seed in range(count // 50)]
            report(f"Wrong: {error}, the draws check in `fit`", pool.map(wrong_reference, tasks))
            report(f"Wrong: {error}, `check_draws`", pool.map(wrong_claim, tasks))
    with np.errstate(all="ignore"):
        report("Wrong: off by one, the density check, n from 1 to 1e9", off_by_one())
