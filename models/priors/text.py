"""Read a prior from text such as `0.8*Beta(20, 80) + 0.2*Beta(80, 20)`.

Arguments may be formulas in free names, so one parsed prior serves every case of a sweep.
"""

import ast
from collections.abc import Mapping
from dataclasses import dataclass

from bayescheck.models import formula
from bayescheck.models.errors import InputError
from bayescheck.models.formula import Evaluate, Scope
from bayescheck.models.parameters import POSITIVE, Parameter, ParameterSpace, Simplex
from bayescheck.models.priors import interval
from bayescheck.models.priors.joint import Dirichlet, JointPrior, Separate
from bayescheck.models.priors.targets import Target, split_target
from bayescheck.models.priors.terms import (
    NORMAL_PRIORS,
    is_joint,
    joint_of,
    name_of,
    names_in,
    prior_of,
)

MAX_LENGTH = 100_000
"""Room for an Interpolated prior's points."""


@dataclass(frozen=True)
class _Clause:
    """One `target ~ distribution`."""

    target: Target
    tree: ast.expr


class PriorText:
    """A parsed prior for the parameters of a space.

    Clauses are joined by `;`. One without `name ~` is for the first parameter. A parameter
    with no clause takes its entry in `defaults`. `steps` are formulas that names stand for.
    """

    def __init__(
        self,
        text: str,
        space: ParameterSpace,
        defaults: Mapping[str, str] | None = None,
        steps: Mapping[str, ast.expr] | None = None,
    ) -> None:
        self.space, self.steps = space, steps or {}
        self.domains = domains = {one.name: one.ranges[0] for one in space}
        self.clauses: dict[str, _Clause] = {}
        if len(text) > MAX_LENGTH:
            raise InputError(f"The prior is too long; the limit is {MAX_LENGTH:,} characters.")
        for part in filter(str.strip, text.split(";")):
            clause = self._read(part)
            if self.clauses.setdefault(name := clause.target.name, clause) is not clause:
                raise InputError(f"Two priors are on {name}. Name each: NAME ~ PRIOR.")
        self.given = tuple(self.clauses)
        joint = any(is_joint(clause.tree) for clause in self.clauses.values())
        if joint and len(self.given) > 1:
            raise InputError("A joint prior covers every parameter, so it must stand alone.")
        for name in domains:
            if name not in self.clauses and not joint:
                if name not in (defaults or {}):
                    raise InputError(f"Give a prior for {name} too, as {name} ~ PRIOR.")
                self.clauses[name] = self._read(f"{name} ~ {(defaults or {})[name]}")
        self.joint = any(is_joint(clause.tree) for clause in self.clauses.values())
        self.free_names = set().union(*(names_in(c.tree) for c in self.clauses.values()))

    def bind(self, scope: Scope, evaluate: Evaluate = formula.evaluate) -> JointPrior:
        if missing := sorted(self.free_names - scope.keys()):
            raise InputError(f"The prior needs a number in place of {', '.join(missing)}.")

        def number(node: ast.expr) -> float:
            return float(evaluate(node, scope))

        if self.joint:
            return joint_of(next(iter(self.clauses.values())).tree, number, self.space)
        priors = {
            name: prior_of(self.clauses[name].tree, number, self.clauses[name].target, domain)
            for name, domain in self.domains.items()
        }
        return Separate.of(**priors)

    def target_of(self, name: str) -> Target:
        """The scale that a parameter's prior was written on."""
        if not self.joint:
            return self.clauses[name].target
        power, _ = NORMAL_PRIORS.get(name_of(next(iter(self.clauses.values())).tree), (1, ()))
        return Target(name, power if name == "sigma" else 1)

    def _read(self, clause: str) -> _Clause:
        named, text = split_target(clause)
        if not named and "ScaledInverseChiSquared(" in text and "sigma" in self.domains:
            named = Target("sigma", 2)
        target = named or Target(next(iter(self.domains)))
        if target.name not in self.domains:
            raise InputError(
                f"The prior is on {target.name!r}, but the parameters are "
                f"{', '.join(self.domains)}."
            )
        if target.power < 0 and self.domains[target.name] != POSITIVE:
            raise InputError(f"{target.name} is no scale or rate, so {target} takes no prior.")
        text = interval.to_distribution(text, self.domains[target.name]) or text
        if (
            target.name == "sigma"
            and not named
            and "InverseGamma(" in text.replace("NormalInverseGamma", "")
        ):
            raise InputError(f"Say what the prior is on: 'sigma^2 ~ {text}' or 'sigma ~ {text}'.")
        tree = formula.substituted(formula.parse_tree(text, MAX_LENGTH), self.steps)
        return _Clause(target, target.power_law(tree) or tree)


def category_count(text: str) -> int:
    """How many categories a Dirichlet prior is for; 0 if `text` is no such prior."""
    if "Dirichlet" not in text:
        return 0
    parsed = PriorText(text, ParameterSpace((Parameter("theta", Simplex(), (1,)),)))
    prior = parsed.bind(dict.fromkeys(parsed.free_names, 1.0))
    return prior.size if isinstance(prior, Dirichlet) else 0
