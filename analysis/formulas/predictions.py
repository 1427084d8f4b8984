"""A claimed predictive distribution, against the true one at a few new observations."""

from dataclasses import dataclass, replace

import numpy as np

from bayescheck.analysis.checks.gaps import FIGURE_TOLERANCE
from bayescheck.analysis.checks.premises import ROUNDING_MARGIN
from bayescheck.analysis.formulas import figures
from bayescheck.analysis.formulas.arithmetic import Arithmetic, response
from bayescheck.analysis.formulas.cases import Case
from bayescheck.analysis.formulas.claim import Claim
from bayescheck.analysis.formulas.distributions import distribution_of
from bayescheck.analysis.formulas.outcome import Outcome, of_logs
from bayescheck.analysis.references.quadrature.grid import ROUGH
from bayescheck.analysis.simulation.predictive import OverPanels, predictive
from bayescheck.models.columns import LARGEST_COUNT, Array
from bayescheck.models.errors import InputError
from bayescheck.models.families.bernoulli import Bernoulli
from bayescheck.models.families.categorical import Categorical, Multinomial
from bayescheck.models.families.lognormal import OfLogs
from bayescheck.models.families.model import Data
from bayescheck.models.families.pareto import Pareto
from bayescheck.models.families.poisson import Events
from bayescheck.models.families.uniform import Uniform
from bayescheck.models.posterior import Posterior

_LEVELS = np.array([0.5, 0.05, 0.99])
"""The posterior's quantiles at which new observations are simulated."""
_MANY_LEVELS = np.linspace(0.01, 0.99, 40)
_PLACE_ROUNDING = 1e-13
"""Relative: of a new value's distance from the mean, or of its log's."""
_FAINT = -12.0
"""Quadrature's absolute error would show in a log probability this far below the largest."""

type Logs = tuple[Array, Array]
"""Log densities or log probabilities, and their errors."""


@dataclass(frozen=True)
class Prediction:
    """One new observation in one case."""

    case: Case
    reference: Posterior
    trials: float = 1.0

    @classmethod
    def of(cls, claim: Claim, arithmetic: Arithmetic) -> Prediction | None:
        """A claimed distribution's own number of trials says how many there are."""
        case, own = arithmetic.case, None
        if claim.is_distribution and isinstance(case.model.family, Bernoulli):
            own = distribution_of(claim.tree, arithmetic.number).trials
        trials = case.scope.get("new_trials", 1.0 if own is None else own)
        if case.reference is None or not 0 < trials <= LARGEST_COUNT - case.model.statistics.n:
            return None
        return cls(case, case.reference, trials)

    @property
    def is_discrete(self) -> bool:
        return self.case.model.family.layouts[0]["values"].is_whole

    def points(self, levels: Array = _LEVELS) -> Array:
        """Likely values, and for counts their neighbours."""
        family = self.case.model.family
        if isinstance(family, Categorical):
            return np.arange(len(family.categories), dtype=float)
        like = family.of_size(self.design.get("trials", 1.0))
        if isinstance(like, Events):
            like = replace(like, exposure=self.design["exposure"])
        values = [marginal.ppf(levels) for marginal in self.reference.marginals]
        if not np.isfinite(values).all():
            return np.empty(0)
        rng = np.random.default_rng(0)
        if isinstance(family, Pareto | Uniform):
            x = family.sampling({}, *values).ppf(rng.random(len(levels)))
        else:
            x = 1.0 * family.simulate(like, rng, *values).total
        x = np.exp(x) if isinstance(family, OfLogs) else x
        x = np.unique(np.append(x, x[0] + np.array([-1, 1])) if self.is_discrete else x)
        if isinstance(family, Bernoulli):
            return np.asarray(x[(x >= 0) & (x <= self.trials)])
        return np.asarray(x[family.layouts[0]["values"].admits(x)])

    @property
    def design(self) -> dict[str, float]:
        if isinstance(self.case.model.family, Bernoulli):
            return {"trials": self.trials}
        if isinstance(self.case.model.statistics, Events):
            return {"exposure": self.case.scope.get("new_exposure", 1.0)}
        return {}

    def true_logs(self, x: Array) -> Logs:
        return self.by_evidence(x) if self._has_closed_form else self.by_averaging(x)

    def second_logs(self, x: Array) -> Logs:
        """By the route that `true_logs` does not take."""
        return self.by_averaging(x) if self._has_closed_form else self.by_evidence(x)

    def by_evidence(self, x: Array) -> Logs:
        """p(x | data) is p(x, data) / p(data)."""
        model, logs, errors = self.case.model, np.full(len(x), np.nan), np.full(len(x), np.inf)
        before = figures.evidence(model, self.reference)
        if before is None:
            return logs, errors
        for i, value in enumerate(x):
            new = model.family.statistics(self._row(value))
            later = self.case.under(data=Data(model.statistics + new))
            if after := figures.evidence(later.model, later.reference):
                logs[i], errors[i] = after.value - before.value, after.error + before.error
        if isinstance(model.family, Multinomial):  # its count of orderings grows too
            logs -= np.log((model.statistics.n + 1) / (model.statistics.total[x.astype(int)] + 1))
        return logs, errors

    def by_averaging(self, x: Array) -> Logs:
        """The sampling distribution, averaged over the posterior."""
        model, reference = self.case.model, self.reference
        if isinstance(model.family, Categorical):
            means = np.array([marginal.mean for marginal in reference.marginals])
            return np.log(means[x.astype(int)]), np.zeros(len(x))
        design = {role: np.array(size) for role, size in self.design.items()}
        if reference.method == "closed-form":
            averaged = predictive(model, design)
        else:
            averaged = OverPanels(model, design, self.case.routes.density, reference.source)
        logs = np.log(averaged.pmf(x) if self.is_discrete else averaged.pdf(x))
        error = FIGURE_TOLERANCE + 10 * reference.error + ROUNDING_MARGIN * model.evidence_rounding
        return logs, np.where(logs > logs.max(initial=-np.inf) + _FAINT, error, np.inf)

    def plugged_in(self, x: Array, values: Array) -> Logs:
        """The sampling distribution at one estimate of the parameters."""
        family, space = self.case.model.family, self.case.model.space
        if isinstance(family, Categorical):
            return np.log(values[x.astype(int)]), np.zeros(len(x))
        logs = np.concatenate(
            [family.log_likelihoods(self._row(one), *space.split(values)) for one in x]
        )
        return logs, FIGURE_TOLERANCE * (1 + np.abs(logs))

    def compared(
        self, claim: Claim, arithmetic: Arithmetic, x: Array, true: Logs
    ) -> Outcome | None:
        logs, errors = true
        claimed = self.claimed_logs(claim, arithmetic, x)
        if arithmetic.is_precise and claim.is_distribution:
            errors = errors + response(claimed, self.claimed_logs(claim, arithmetic.nudged, x))
        if arithmetic.is_precise and not self.is_discrete:
            beside = x * (1 + _PLACE_ROUNDING)
            errors = errors + response(claimed, self.claimed_logs(claim, arithmetic, beside))
        if arithmetic.is_precise:
            errors = np.where(np.isnan(claimed), np.inf, errors)
        sharp = (errors <= 10 * ROUGH) & np.isfinite(logs)
        if not sharp.any():
            return None
        wrong = sharp & ~(np.abs(claimed - logs) <= errors + FIGURE_TOLERANCE)
        i = int(np.argmax(np.where(wrong if wrong.any() else sharp, logs, -np.inf)))
        kind = "probabilities" if self.is_discrete else "densities"
        note = f"Claimed and actual are the {kind} of a new observation of {x[i]:.10g}."
        return of_logs(not wrong.any(), claimed[i], logs[i], note)

    def claimed_logs(self, claim: Claim, arithmetic: Arithmetic, x: Array) -> Array:
        if not claim.is_distribution:
            return arithmetic.logs(claim.tree, x=x)
        written = distribution_of(claim.tree, arithmetic.number)
        if written.is_discrete != self.is_discrete:
            kinds = ("continuous", "discrete")
            raise InputError(
                f"A new observation is {kinds[self.is_discrete]}, and the claimed distribution is "
                f"{kinds[written.is_discrete]}."
            )
        return np.asarray(np.fmax(written.logpdf(x), -np.inf))

    @property
    def _has_closed_form(self) -> bool:
        is_simplex = self.case.model.space.is_simplex
        return self.reference.method == "closed-form" and not is_simplex

    def _row(self, x: float) -> dict[str, Array]:
        family = self.case.model.family
        if isinstance(family, Categorical):
            return {"values": np.eye(len(family.categories))[int(x)]}
        role = "successes" if isinstance(family, Bernoulli) else "values"
        return {name: np.array([value]) for name, value in {role: x, **self.design}.items()}


def prediction_outcome(claim: Claim, arithmetic: Arithmetic) -> Outcome | None:
    if (prediction := Prediction.of(claim, arithmetic)) is None:
        return None
    if not len(x := prediction.points(_MANY_LEVELS if arithmetic.is_thorough else _LEVELS)):
        return None
    return prediction.compared(claim, arithmetic, x, prediction.true_logs(x))
