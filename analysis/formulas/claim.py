"""One claim, `QUANTITY = EXPRESSION`, and whether it holds in one case."""

import ast
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from bayescheck.analysis.checks.claims import _check_mass as check_mass
from bayescheck.analysis.checks.gaps import FIGURE_TOLERANCE
from bayescheck.analysis.density import EPSILON
from bayescheck.analysis.formulas.cases import Case
from bayescheck.analysis.references.quadrature.grid import ROUGH
from bayescheck.analysis.residual import residual
from bayescheck.analysis.verdicts import Verdict
from bayescheck.models import formula
from bayescheck.models.columns import Array
from bayescheck.models.errors import InputError, InvalidParameterError, NegligibleMassError, unknown
from bayescheck.models.families.categorical import Categorical
from bayescheck.models.families.family import AnyFamily
from bayescheck.models.parameters import POSITIVE, REAL, ParameterSpace, Support
from bayescheck.models.posterior import Posterior
from bayescheck.models.priors.joint import JointPrior, Separate
from bayescheck.models.priors.text import PriorText

NUMBERS = ("map", "mle", "mean", "sd", "var", "median")
QUANTITIES = (*NUMBERS, "posterior", "density")

_ROUNDING = 1e-12
"""Relative: what a few dozen operations in floats can lose."""
_CLOSED_FORM_TOLERANCE = 1e-9
"""In sds. Special functions and their inverses are good to about this."""
_MARGINAL_TOLERANCE = 1e-5
"""For a marginal's log density, whose constant is a difference of log-gamma functions."""
_NARROWEST = 1e-4
"""Relative to its place. On a narrower marginal, two formulas differ mostly in their rounding."""
_FORM = re.compile(r"\s*(\w+)\s*(?:[\[(]\s*([\w\[\]]+?)\s*(\^\s*2)?\s*[\])])?\s*=(.*)", re.DOTALL)


@dataclass(frozen=True)
class Outcome:
    holds: bool
    claimed: Any
    actual: Any
    note: str = ""


@dataclass(frozen=True)
class Claim:
    text: str
    quantity: str
    index: int | None
    """The parameter it is about; None for all together."""
    tree: ast.expr
    family: AnyFamily
    squared: bool = False
    """A posterior for sigma^2."""

    @classmethod
    def parse(cls, text: str, family: AnyFamily, symbols: Sequence[str]) -> "Claim":
        if len(text) > formula.MAX_LENGTH:
            raise InputError(
                f"A claim is too long; the limit is {formula.MAX_LENGTH:,} characters."
            )
        if not (parts := _FORM.fullmatch(text)):
            raise InputError(
                f"Write the claim {text[:80]!r} as QUANTITY = EXPRESSION, as in 'mean = k / n'."
            )
        quantity = {"mode": "map", "variance": "var"}.get(parts[1].lower(), parts[1].lower())
        if quantity not in QUANTITIES:
            raise unknown("quantity", parts[1], QUANTITIES)
        names = variables(family)
        if parts[2] and parts[2] not in names:
            raise unknown("parameter", parts[2], names)
        if parts[3] and (quantity, parts[2]) != ("posterior", "sigma"):
            raise InputError("Only a posterior can be claimed for a square: posterior[sigma^2].")
        index = names.index(parts[2]) if parts[2] else None
        claim = cls(text, quantity, index, formula.parse_tree(parts[4]), family, bool(parts[3]))
        if index is None and (
            quantity in NUMBERS or (quantity == "posterior" and not claim._distribution.joint)
        ):
            claim = replace(claim, index=0)
        allowed = [*symbols, *(names if quantity == "density" else ())]
        if strangers := sorted(claim.names - set(allowed)):
            raise unknown("name in the claim:", strangers[0], allowed)
        return claim

    @cached_property
    def names(self) -> set[str]:
        if self.quantity == "posterior":
            return self._distribution.free_names
        return formula.free_names(self.tree)

    def test(self, case: Case) -> Outcome | None:
        """None where there is nothing to test: the truth is undefined, or there are no data for
        a formula that divides by n."""
        if any(np.isnan(case.scope.get(name, 0)) for name in self.names):
            return None
        if self.quantity in NUMBERS:
            try:
                return self.equals(
                    case, truth(case, case.reference, self.quantity, self.index or 0)
                )
            except formula.UndeterminedError:
                return None
        if (reference := case.reference) is None or reference.error > ROUGH:
            return None
        return self._test_shape(case, reference)

    def equals(self, case: Case, actual: tuple[float, float] | None) -> Outcome | None:
        """`actual` is a value and its error."""
        if actual is None:
            return None
        value, error = actual
        claimed = float(formula.evaluate(self.tree, case.scope))
        if not np.isfinite(claimed) and not case.model.statistics.n and "n" in self.names:
            return None
        if abs(claimed - value) <= error:
            return Outcome(True, claimed, value)
        # Perhaps the formula is right and only its rounding, or its inputs', is not.
        claimed = formula.evaluate_precisely(self.tree, case.scope)
        for name in self.names:
            if (x := case.scope[name]) % 1 or abs(x) > 2**53:
                nudged = formula.evaluate_precisely(
                    self.tree, {**case.scope, name: x * (1 + 2**-50)}
                )
                if np.isnan(claimed) and np.isfinite(nudged) and name not in case.numbers:
                    return None  # as for the root of a difference that rounding made negative
                error += np.nan_to_num(abs(nudged - claimed), posinf=0)
        return Outcome(bool(abs(claimed - value) <= error), claimed, value)

    @cached_property
    def _distribution(self) -> PriorText:
        text = ast.unparse(self.tree)
        if text.startswith(("NormalInverseGamma", "Dirichlet")):
            return PriorText(text, self.family.space)
        return PriorText(
            f"x{'^2' * self.squared} ~ {text}",
            ParameterSpace.of(x=POSITIVE if self.squared else REAL),
        )

    def _test_shape(self, case: Case, reference: Posterior) -> Outcome | None:
        model, routes = case.model, case.routes
        actual = reference.text or "prior times likelihood"
        try:
            shown, log_density = self._log_density(case)
        except NegligibleMassError:
            return None
        except InvalidParameterError as error:
            if not model.statistics.n and re.search("nan|inf", str(error)):
                return None
            return Outcome(False, None, actual, str(error))
        if self.index is not None and len(reference.marginals) > 1:
            return self._test_marginal(reference, shown, log_density)
        modes = [model.space.to_free(np.array(mode.point)) for mode in reference.local_modes]
        found = residual(routes.density, log_density, routes.bulk(reference), also=modes)
        # A distribution of the right shape can still reach beyond the parameter's range.
        may_spill = self.quantity == "posterior" and not model.closed_form
        check = check_mass(
            routes, found, reference if may_spill and self._reaches_further(case) else None
        )
        if check.verdict is Verdict.INCONCLUSIVE:
            return None
        if check.passed:
            return Outcome(True, shown, actual)
        if self.quantity == "density":
            return Outcome(False, found.claimed, found.claimed + found.departure, check.detail)
        return Outcome(False, shown, actual, check.detail)

    def _reaches_further(self, case: Case) -> bool:
        claimed = case.model.space.constrained(self._distribution.bind(case.scope).constraints)
        return not all(map(Support.covers, case.model.space.ranges, claimed.ranges))

    def _test_marginal(
        self, reference: Posterior, shown: str, log_density: Callable[[Array], Array]
    ) -> Outcome | None:
        marginal = reference.marginals[self.index or 0]
        points = marginal.ppf(np.array([0.5, 0.001, 0.03, 0.2, 0.8, 0.97, 0.999]))
        width = abs(points[4] - points[3])
        if not (np.isfinite(marginal.logpdf(points)).all() and width > _NARROWEST * abs(points[0])):
            return None
        with np.errstate(all="ignore"):
            gaps = log_density(
                np.tile(points[:, None], len(reference.marginals))
            ) - marginal.logpdf(points)
            gaps -= gaps[0] * (self.quantity == "density")
        allowed = _MARGINAL_TOLERANCE + reference.error / ROUGH
        note = (
            f"At {points[np.argmax(~(np.abs(gaps) <= allowed))]:.6g} its density is not the "
            "marginal's."
        )
        return Outcome(
            bool((np.abs(gaps) <= allowed).all()),
            shown,
            str(marginal) if reference.error == 0 else "the marginal",
            note,
        )

    def _log_density(self, case: Case) -> tuple[str, Callable[[Array], Array]]:
        """The claim with its numbers filled in, and its log density on rows of values."""
        if self.quantity == "density":
            names = variables(self.family)
            return self.text, lambda rows: formula.evaluate_log(
                self.tree, case.scope | dict(zip(names, rows.T, strict=True))
            )
        claimed: JointPrior = self._distribution.bind(case.scope)
        if not isinstance(claimed, Separate):
            exact = case.model.family.closed_form(claimed, case.model.family.of_size(0))
            assert exact and exact.text and exact.log_density
            return exact.text, exact.log_density
        (prior,), column = claimed.priors, self.index or 0

        def log_density(rows: Array) -> Array:
            x = rows[:, column]
            if (marginal := prior.conjugate) is not None and marginal.proper:
                return np.asarray(marginal.logpdf(x))
            from bayescheck.analysis.backend.built_in import prior_alone

            return prior_alone(prior).natural.log(prior.support.to_free(x))

        return f"{'sigma^2 ~ ' * self.squared}{prior}", log_density


def variables(family: AnyFamily) -> list[str]:
    """The parameters' names in a formula."""
    if isinstance(family, Categorical):
        return [f"theta{i + 1}" for i in range(len(family.categories))]
    return list(family.space.names)


def truth(
    case: Case, reference: Posterior | None, quantity: str, index: int
) -> tuple[float, float] | None:
    """A quantity's value and error; None where it is undefined or cannot be pinned down."""
    if quantity == "mle":
        mle = float(case.model.family.mle(case.model.statistics)[index])
        return (mle, _ROUNDING * abs(mle) + 4 * EPSILON) if np.isfinite(mle) else None
    if reference is None or reference.error > ROUGH:
        return None
    marginal = reference.marginals[index]
    share = (
        _CLOSED_FORM_TOLERANCE
        if reference.method == "closed-form"
        else FIGURE_TOLERANCE + 10 * reference.error
    )
    if quantity in ("sd", "var", "precision"):
        power = {"sd": 1, "var": 2, "precision": -2}[quantity]
        return (
            (marginal.sd**power, abs(power) * share * marginal.sd**power) if marginal.sd else None
        )
    peak = reference.mode and reference.mode.point
    value = (
        marginal.mean
        if quantity == "mean"
        else marginal.ppf(0.5)
        if quantity == "median"
        else (peak[index] if peak else None)
    )
    if value is None:
        return None
    spread = marginal.sd or float(np.ptp(marginal.ppf(np.array([0.25, 0.75]))))
    return (
        (float(value), _ROUNDING * abs(value) + share * spread)
        if np.isfinite(value + spread)
        else None
    )
