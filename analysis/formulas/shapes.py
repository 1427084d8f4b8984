"""A claimed posterior or density in one case: made a `Posterior`, and checked as any claim is."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property

import numpy as np

from bayescheck.analysis.checks.claims import check_marginals, check_whole
from bayescheck.analysis.density import Bulk
from bayescheck.analysis.formulas.arithmetic import NUDGE, Arithmetic, response
from bayescheck.analysis.formulas.cases import Case
from bayescheck.analysis.formulas.claim import Claim
from bayescheck.analysis.formulas.distributions import Written, distribution_of
from bayescheck.analysis.formulas.outcome import Outcome, Test
from bayescheck.analysis.formulas.rescaled import rescaled
from bayescheck.analysis.formulas.scales import Scale
from bayescheck.analysis.references.quadrature.grid import ROUGH
from bayescheck.analysis.verdicts import Verdict
from bayescheck.models.columns import Array
from bayescheck.models.distributions.gamma import Gamma
from bayescheck.models.distributions.root_inverse_gamma import RootInverseGamma
from bayescheck.models.errors import InputError
from bayescheck.models.parameters import REAL, ParameterSpace
from bayescheck.models.posterior import Posterior
from bayescheck.models.priors import terms
from bayescheck.models.priors.joint import Dirichlet

_LEVELS = np.array([0.5, 0.001, 0.03, 0.2, 0.8, 0.97, 0.999])
_MARGINAL_TOLERANCE = 1e-5
"""For a marginal's log density, whose terms are as large as its shape."""
_NARROWEST = 1e-4
"""Relative to its place. On a narrower marginal, two formulas differ mostly in their rounding."""


def shape_test(claim: Claim, case: Case) -> Test | None:
    scales = [subject.at(case) for subject in claim.subjects]
    if case.reference is None or not all(scale.direction for scale in scales):
        return None
    shape = Shape(claim, case, case.reference, scales)
    return shape.test_whole if len(scales) == len(case.variables) else shape.test_marginal


@dataclass(frozen=True)
class Shape:
    claim: Claim
    case: Case
    reference: Posterior
    scales: Sequence[Scale]

    @property
    def is_normalised(self) -> bool:
        return self.claim.is_distribution and self.claim.measure is None

    def posterior(self, arithmetic: Arithmetic) -> Posterior:
        """Its density is of the parameters as they are named, on rows of all their values."""
        claim, model = self.claim, self.case.model
        if terms.is_joint(claim.tree):
            stated = self._joint(arithmetic)
        elif claim.is_distribution:
            stated = self._of_one(arithmetic)
        else:
            stated = self._of_formula(arithmetic)
        own = stated.log_density
        assert own is not None
        measure = [subject.at(self.case) for subject in claim.measure or ()] or self.scales
        changed = [scale for scale in measure if not scale.subject.is_plain]

        def log_density(rows: Array) -> Array:
            jacobian = sum(scale.log_slope(rows[:, scale.index]) for scale in changed)
            return np.asarray(own(rows) + jacobian)

        return replace(stated, method="claim", space=model.space, log_density=log_density)

    def test_whole(self, arithmetic: Arithmetic) -> Outcome | None:
        routes, stated = self.case.routes, self.posterior(arithmetic)
        is_exact = arithmetic.is_precise and not self.claim.is_distribution
        # A distribution of the right shape can still reach beyond the parameter's range.
        may_spill = self.is_normalised and isinstance(stated.source, Written)
        may_spill = may_spill and not self.scales[0].image.covers(stated.source.support)
        check, found = check_whole(
            routes,
            stated,
            self._bulk,
            self.reference if may_spill else None,
            also=self._suspects,
            sparse=is_exact and not arithmetic.is_thorough,
            exact=is_exact,
        )
        if check.verdict is Verdict.INCONCLUSIVE:
            return None
        if found.at is not None:
            self._suspects.append(routes.model.space.to_free(found.at))
        if not self.claim.is_distribution:
            if not np.isfinite(actual := found.claimed + found.departure):
                return Outcome(check.passed, None, self._described, check.detail)
            note = f"{check.detail} Claimed and actual are log densities there, less the bulk's."
            return Outcome(check.passed, found.claimed, actual, note)
        return Outcome(check.passed, stated.text, self._described, check.detail)

    def test_marginal(self, arithmetic: Arithmetic) -> Outcome | None:
        written = self._written(arithmetic) if self.is_normalised else None
        if written is None or (marginal := written.marginal) is None:
            return self._test_marginal_density(arithmetic)
        (scale,), name, error = self.scales, self.claim.about, 0.0
        true = rescaled(self.reference.marginals[scale.index], scale)
        points = true.ppf(_LEVELS)
        if arithmetic.is_precise and (nudged := self._written(arithmetic.nudged).marginal):
            error = float(np.abs(nudged.cdf(points) - marginal.cdf(points)).max())
        if not (error <= ROUGH and np.isfinite(points).all()):
            return None
        stated = Posterior("claim", ParameterSpace.of(**{name: REAL}), (marginal,), error=error)
        check = check_marginals([stated], {name: true}, self.reference.error)
        return Outcome(check.passed, written.text, self._described, check.detail)

    def _test_marginal_density(self, arithmetic: Arithmetic) -> Outcome | None:
        """For a claim that has no distribution function. A formula may be out by a constant."""
        (scale,), stated = self.scales, self.posterior(arithmetic)
        assert stated.log_density is not None
        marginal = self.reference.marginals[scale.index]
        true = marginal.logpdf(points := marginal.ppf(_LEVELS))
        is_sharp = np.isfinite(true + scale.log_slope(points)).all()
        if not (is_sharp and points[4] - points[3] > _NARROWEST * abs(points[0])):
            return None
        claimed = stated.log_density(np.tile(points[:, None], len(self.case.variables)))
        if arithmetic.is_precise and np.isnan(claimed).any():
            return None
        if not self.is_normalised:
            claimed, true = claimed - claimed[0], true - true[0]
        wrong = ~(np.abs(claimed - true) <= _MARGINAL_TOLERANCE + self.reference.error / ROUGH)
        i = wrong.argmax()
        place = f"{scale.subject.name} = {points[i]:.6g}"
        if self.claim.is_distribution:
            note = f"At {place} its density is not the marginal's."
            return Outcome(not wrong.any(), stated.text, self._described, note)
        note = f"Claimed and actual are log densities at {place}, less those at the median."
        return Outcome(not wrong.any(), float(claimed[i]), float(true[i]), note)

    def _joint(self, arithmetic: Arithmetic) -> Posterior:
        family, count = self.case.model.family, len(self.case.variables)
        stated = terms.joint_of(self.claim.tree, arithmetic.number, family.space)
        if isinstance(stated, Dirichlet) and stated.size != count:
            raise InputError(f"The claim has {stated.size} numbers for {count} categories.")
        exact = family.closed_form(stated, family.of_size(0))
        assert exact is not None
        return exact

    def _of_one(self, arithmetic: Arithmetic) -> Posterior:
        (scale,), written = self.scales, self._written(arithmetic)

        def rounding(rows: Array) -> Array:
            x = rows[:, scale.index]
            y, nudged = scale(x), self._written(arithmetic.nudged)
            step = NUDGE * np.abs(y) + np.finfo(float).tiny
            moved = nudged.logpdf(y), written.logpdf(y - step), written.logpdf(y + step)
            return np.where(
                np.isfinite(scale.log_slope(x) + y),
                response(written.logpdf(y), *moved) + written.rounding,
                np.inf,
            )

        return Posterior(
            "claim",
            self.case.model.space,
            log_density=lambda rows: written.logpdf(scale(rows[:, scale.index])),
            text=written.text,
            source=written,
            rounding=rounding if arithmetic.is_precise else None,
        )

    def _of_formula(self, arithmetic: Arithmetic) -> Posterior:
        def log_density(rows: Array) -> Array:
            if arithmetic.is_precise and self.case.model.space.is_simplex and self.scales[1:]:
                rows = _adding_up_to_one(rows)
            columns = {scale.subject.name: rows[:, scale.index] for scale in self.scales}
            return arithmetic.logs(self.claim.tree, **columns)

        def rounding(rows: Array) -> Array:
            jacobian = sum(scale.log_slope(rows[:, scale.index]) for scale in self.scales)
            return np.where(np.isfinite(jacobian), 0, np.inf)

        return Posterior("claim", self.case.model.space, log_density=log_density, rounding=rounding)

    def _written(self, arithmetic: Arithmetic) -> Written:
        written = distribution_of(self.claim.tree, arithmetic.number)
        if written.is_discrete:
            raise InputError(f"{self.claim.about} is continuous, so its posterior is too.")
        return written

    @cached_property
    def _bulk(self) -> Bulk:
        return self.case.routes.bulk(self.reference)

    @cached_property
    def _suspects(self) -> list[Array]:
        """Further places to probe: every mode, and wherever floats found a mismatch."""
        space = self.case.model.space
        return [space.to_free(np.array(mode.point)) for mode in self.reference.local_modes]

    @property
    def _described(self) -> str:
        """The truth, with its own scale named if the claim is on another."""
        reference, first = self.reference, self.scales[0]
        if reference.method != "closed-form":
            return "prior times likelihood"
        if self.scales[1:]:
            return str(reference.text)
        marginal = reference.marginals[first.index]
        match marginal, str(first.subject):
            case RootInverseGamma(alpha, beta), "sigma^2":
                return f"InverseGamma(alpha={alpha:.10g}, beta={beta:.10g})"
            case RootInverseGamma(alpha, beta), "1 / sigma^2":
                return str(Gamma(alpha, beta))
        return str(marginal) if first.subject.is_plain else f"{first.subject.name} ~ {marginal}"


def _adding_up_to_one(shares: Array) -> Array:
    """As fractions, so that a formula may write any share as 1 less the others."""
    exact = np.vectorize(Fraction, otypes=[object])(shares)
    exact[np.arange(len(exact)), shares.argmax(axis=1)] += 1 - exact.sum(axis=1)
    return np.asarray(exact)
