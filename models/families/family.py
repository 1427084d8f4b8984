"""What every family of observations states, and the conjugate machinery that they share."""

import ast
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import MISSING, dataclass, fields, replace
from typing import Any, ClassVar, cast

import numpy as np
from scipy.special import log_softmax, logsumexp

from bayescheck.models.columns import Array, Columns, Kind
from bayescheck.models.distributions.base import Distribution, Numbers
from bayescheck.models.distributions.mixture import Mixture
from bayescheck.models.errors import Caveat
from bayescheck.models.families.statistics import Totals
from bayescheck.models.kernels import Kernel
from bayescheck.models.libraries import Frozen, Tensor, log_probability
from bayescheck.models.model import ImproperError
from bayescheck.models.parameters import Constraint, ParameterSpace
from bayescheck.models.posterior import Posterior
from bayescheck.models.priors.joint import GraphPrior, JointPrior, Separate
from bayescheck.models.priors.scalar import Prior
from bayescheck.models.priors.text import PriorText


@dataclass(frozen=True)
class Family[S: Totals](ABC):
    """Fields are the known constants, such as a Normal's sigma. Parameter values are passed in
    the order of `space`."""

    space: ClassVar[ParameterSpace]
    default_priors: ClassVar[tuple[str, ...]]
    """One for each variable."""
    record: ClassVar[type[Any]] = Totals
    """The type of its statistics."""
    layouts: ClassVar[tuple[Mapping[str, Kind], ...]]
    """The sets of columns that can hold the data."""
    enough_data: ClassVar[str] = "at least one observation"
    """What makes the posterior proper under the default prior."""
    needs_rows: ClassVar[bool] = False
    """Its statistics do not add up over batches, and are not saved."""

    @property
    def constants(self) -> dict[str, Any]:
        """Those that a user states."""
        return {one.name: getattr(self, one.name) for one in fields(self) if one.default is MISSING}

    @abstractmethod
    def statistics(self, data: Columns) -> S: ...
    @abstractmethod
    def mle(self, stats: S) -> tuple[Numbers, ...]:
        """NaN or infinite where there is none."""

    @abstractmethod
    def kernel(self, stats: S) -> Kernel: ...
    @abstractmethod
    def observe(self, data: Columns, *values: Tensor) -> None:
        """Add the likelihood of the raw observations to the enclosing PyMC model.

        Counts go in as floats: PyMC would cut whole numbers down to 32 bits.
        """

    @abstractmethod
    def sampling(self, data: Columns, *values: Numbers) -> Frozen:
        """SciPy's distribution of `outcomes(data)`."""

    @abstractmethod
    def predictive(self, distribution: Any, data: Columns) -> Frozen:
        """`sampling` averaged over a conjugate distribution."""

    @abstractmethod
    def simulate(self, like: S, rng: np.random.Generator, *values: Numbers) -> S:
        """Statistics of new data of the same size, at a cost that does not grow with it."""

    def update(self, prior: Distribution, stats: S) -> Distribution | None:
        """The posterior, if the prior is conjugate."""
        return None

    def conjugate(self, prior: Prior) -> Distribution | None:
        """The prior as `update` may take it."""
        return prior.conjugate

    def defaults(self, stats: S | None) -> tuple[str, ...]:
        """The default priors, which may follow the scale of the data."""
        return self.default_priors

    def prior_text(
        self, text: str, steps: Mapping[str, ast.expr] | None = None, stats: S | None = None
    ) -> PriorText:
        defaults = dict(zip(self.space.variables, self.defaults(stats), strict=True))
        return PriorText(text, self.space, defaults, steps)

    def prior(self, text: str, stats: S) -> JointPrior:
        return self.prior_text(text, stats=stats).bind({})

    def constraints(self, prior: JointPrior, stats: S) -> tuple[Constraint, ...]:
        """The prior's, less what the data rule out."""
        return prior.constraints

    def graph_prior(self, prior: JointPrior, stats: S) -> GraphPrior:
        """As it is compiled."""
        if not isinstance(prior, Separate):
            return prior
        return replace(prior, constraints=cast(Any, self.constraints(prior, stats)))

    def stiffness(self, prior: JointPrior, stats: S) -> Array | None:
        """Where the parameters may be all but collinear: a rough root of their precision."""
        return None

    def guesses(self, stats: S) -> list[Sequence[Numbers]]:
        """Rows of values to start a search from, besides those that the landmarks make."""
        return []

    def tail_indices(self, priors: Mapping[str, Prior], stats: S) -> dict[str, float]:
        """Orders from which a moment is infinite, through a tail too faint for an integral."""
        return {}

    def vet(self, prior: JointPrior, stats: S, mle: Array) -> list[Caveat]:
        """Refuse a posterior that is improper where no integral may look."""
        return []

    def of_size(self, n: float) -> S:
        """Statistics that state only how much data there is."""
        blank: S = self.record(n)
        return blank

    def log_base(self, stats: S) -> float:
        """The part of the log likelihood that the kernel leaves out."""
        return stats.log_base

    def level(self, stats: S) -> float:
        """The part of the kernel that its centred form leaves out."""
        kernel = self.kernel(stats)
        return float(kernel.log_likelihood(*kernel.anchor))

    def rounding(self, data: Columns, *values: Numbers) -> Numbers:
        """What cancellation can cost SciPy's log likelihood, if that depends on the parameters."""
        return 0.0

    def outcomes(self, data: Columns) -> Array:
        return data["values" if "values" in data else "successes"]

    def log_likelihoods(self, data: Columns, *values: Numbers) -> Array:
        """SciPy's, observation by observation: the twin that the kernel is held to."""
        distribution, x = self.sampling(data, *values), self.outcomes(data)
        logs = log_probability(distribution, x)
        return (
            np.where(data["censored"], distribution.logsf(x), logs) if "censored" in data else logs
        )

    def residuals(self, data: Columns, outcomes: Array, *values: Numbers) -> Array:
        """How many sds each outcome lies from its expected value."""
        mean, variance = self.sampling(data, *values).stats()
        return np.asarray(np.nan_to_num(ratio(outcomes - mean, np.sqrt(variance))))

    def symbols(self, stats: S) -> dict[str, float]:
        """What a claim's formula may name."""
        mean = stats.total / stats.n if stats.n else np.nan
        totals = {"n": stats.n, "sum_x": stats.total, "mean_x": mean, "log_base": stats.log_base}
        return totals | vars(self)

    def possible_log_base(self, stats: S) -> float:
        """For simulated statistics: that of rows which are all alike, but for the last."""
        if not stats.n:
            return 0.0
        alike = np.floor(stats.mean) if self.layouts[0]["values"].is_whole else stats.mean / 2
        last = stats.total - (stats.n - 1) * alike
        first, second = (self.statistics({"values": np.array([x])}) for x in (alike, last))
        return float((stats.n - 1) * first.log_base + second.log_base)

    def closed_form(self, prior: JointPrior, stats: S) -> Posterior | None:
        """Its evidence is without `log_base`, and under an improper prior relative to that."""
        if (
            not isinstance(prior, Separate)
            or (distribution := self.conjugate(prior.priors[0])) is None
        ):
            return None
        mixture = (
            distribution if isinstance(distribution, Mixture) else Mixture((0.0,), (distribution,))
        )
        updated = [self.update(part, stats) for part in mixture.distributions]
        posteriors = tuple(part for part in updated if part is not None)
        if len(posteriors) < len(updated):
            return None
        if not all(part.proper for part in posteriors):
            raise self.improper(prior)
        kernel = self.kernel(stats)
        # Bayes' rule solved for the evidence, which holds at any one value of the parameter.
        evidences = [
            weight + kernel.log_likelihood(x := new.typical) + old.logpdf(x) - new.logpdf(x)
            for weight, old, new in zip(
                mixture.log_weights, mixture.distributions, posteriors, strict=True
            )
        ]
        posterior, evidence = posteriors[0], evidences[0]
        if len(posteriors) > 1:
            posterior = Mixture(tuple(log_softmax(evidences)), posteriors)
            evidence = logsumexp(evidences)
        return Posterior(
            "closed-form",
            self.space,
            (posterior,),
            posterior.mode,
            float(evidence),
            lambda values: posterior.logpdf(values[:, 0]),
            text=str(posterior),
            source=posterior,
        )

    def improper(self, prior: JointPrior) -> ImproperError:
        return ImproperError(
            f"The posterior is improper: with these data and the prior {prior}, its density has "
            f"no finite integral. Give a proper prior, or more data ({self.enough_data})."
        )


type AnyFamily = Family[Any]


def ratio(top: Numbers, bottom: Numbers) -> Numbers:
    with np.errstate(all="ignore"):
        return np.divide(top, bottom)
