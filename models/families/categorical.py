"""Draws from K categories: p(counts | theta) is proportional to the product of theta[i]^counts[i].

A Dirichlet(a) prior gives the posterior Dirichlet(a + counts), whose marginals are Betas.
The data are one count for each category. `Categorical` stands for the sequence of draws and
`Multinomial` for the counts alone, so their evidence differs by the number of orderings.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import gammaln, xlogy

from bayescheck.models import kernels
from bayescheck.models.columns import Array, Columns, Kind
from bayescheck.models.distributions.base import Mode, Numbers
from bayescheck.models.distributions.beta import Beta
from bayescheck.models.errors import InputError
from bayescheck.models.families.family import Family, ratio
from bayescheck.models.families.statistics import Totals
from bayescheck.models.libraries import Frozen, Tensor, pymc, scipy_stats
from bayescheck.models.parameters import Parameter, ParameterSpace, Simplex
from bayescheck.models.posterior import Posterior
from bayescheck.models.priors.joint import Dirichlet, JointPrior

MAX_CATEGORIES = 200


@dataclass(frozen=True)
class Categorical(Family[Totals]):
    categories: tuple[str, ...]
    default_priors = ("Dirichlet(1)",)
    layouts = ({"values": Kind.COUNT},)

    def __post_init__(self) -> None:
        if not 2 <= len(self.categories) <= MAX_CATEGORIES:
            raise InputError(
                f"There are {len(self.categories):,} categories; 2 to {MAX_CATEGORIES} are needed. "
                "Name any that the data lack with --categories."
            )

    @property
    def space(self) -> ParameterSpace:  # type: ignore[override]
        theta = Parameter("theta", Simplex(), (len(self.categories),), self.categories)
        return ParameterSpace((theta,))

    def statistics(self, data: Columns) -> Totals:
        return Totals(float(data["values"].sum()), data["values"])

    def of_size(self, n: float) -> Totals:
        return Totals(n, np.zeros(len(self.categories)))

    def symbols(self, stats: Totals) -> dict[str, float]:
        return {"n": stats.n} | {f"k{i + 1}": float(k) for i, k in enumerate(stats.total)}

    def possible_log_base(self, stats: Totals) -> float:
        return 0.0

    def mle(self, stats: Totals) -> tuple[Numbers, ...]:
        return tuple(np.moveaxis(ratio(stats.total, stats.n), -1, 0))

    def kernel(self, stats: Totals) -> kernels.Multinomial:
        return kernels.Multinomial(stats.total)

    def closed_form(self, prior: JointPrior, stats: Totals) -> Posterior:
        if not isinstance(prior, Dirichlet) or prior.size != len(self.categories):
            raise InputError(
                f"The prior must be a Dirichlet with one number for each of the "
                f"{len(self.categories)} categories: {', '.join(self.categories)}."
            )
        a = prior.a + stats.total
        posterior, log_normaliser = Dirichlet(a, len(a)), _log_beta(a)
        return Posterior(
            "closed-form",
            self.space,
            tuple(Beta(float(x), float(np.delete(a, i).sum())) for i, x in enumerate(a)),
            _mode(a),
            log_normaliser - _log_beta(prior.a),
            lambda values: xlogy(a - 1, values).sum(axis=-1) - log_normaliser,
            text=str(posterior).removeprefix("theta ~ "),
            source=posterior,
        )

    def observe(self, data: Columns, *values: Tensor) -> None:
        counts = data["values"]
        pymc().Multinomial("y", int(counts.sum()), *values, observed=counts)

    def sampling(self, data: Columns, *values: Numbers) -> Frozen:
        return scipy_stats().multinomial(int(data["values"].sum()), *values)

    def log_likelihoods(self, data: Columns, *values: Numbers) -> Array:
        return super().log_likelihoods(data, *values) - _log_orderings(data["values"])

    def predictive(self, posterior: Dirichlet, data: Columns) -> Frozen:
        return scipy_stats().dirichlet_multinomial(posterior.a, int(data.get("trials", 1)))

    def simulate(self, like: Totals, rng: np.random.Generator, *values: Numbers) -> Totals:
        return Totals(like.n, 1.0 * rng.multinomial(int(like.n), *values))


@dataclass(frozen=True)
class Multinomial(Categorical):
    def log_base(self, stats: Totals) -> float:
        return _log_orderings(stats.total)

    def log_likelihoods(self, data: Columns, *values: Numbers) -> Array:
        return Family.log_likelihoods(self, data, *values)


def _log_beta(a: Array) -> float:
    return float(gammaln(a).sum() - gammaln(a.sum()))


def _log_orderings(counts: Array) -> float:
    return float(gammaln(counts.sum() + 1) - gammaln(counts + 1).sum())


def _mode(a: Array) -> Mode:
    if len(a) == 2:
        mode = Beta(a[0], a[1]).mode
        return Mode(mode.kind, mode.point and (mode.point[0], 1 - mode.point[0]))
    if a.min() < 1 or a.max() == 1:  # infinite over a whole face, or flat
        return Mode("none")
    return Mode(
        "interior" if a.min() > 1 else "boundary", tuple(((a - 1) / (a - 1).sum()).tolist())
    )
