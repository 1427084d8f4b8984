"""One claim, `QUANTITY[SUBJECT | GIVEN] = EXPRESSION`."""

import ast
from dataclasses import dataclass, field
from functools import cached_property

from bayescheck.analysis.formulas.scales import Subject
from bayescheck.analysis.formulas.steps import Steps
from bayescheck.models import formula
from bayescheck.models.priors import terms

FIGURES = ("map", "marginal_mode", "mle", "mean", "sd", "var", "precision", "median")
EVIDENCES = ("log_evidence", "evidence")
QUANTITIES = (*FIGURES, "posterior", "density", "predictive", *EVIDENCES)


@dataclass(frozen=True, eq=False)
class Claim:
    """One reading of what was written. Some claims have two."""

    text: str
    quantity: str
    subjects: tuple[Subject, ...]
    """One; or for a joint density, one for each parameter. An evidence or a predictive has none."""
    written: ast.expr
    steps: Steps = field(default_factory=Steps)
    held: str | None = None
    """The parameter that it is conditional on."""
    reading: str | None = None
    """What was taken to be meant, where the claim does not say."""
    lacks_constant: bool = False
    """An evidence without the factor that is free of the parameters."""
    measure: tuple[Subject, ...] | None = None
    """For a hint: the scales that a distribution's formula is really a density on."""

    @cached_property
    def tree(self) -> ast.expr:
        return self.steps.written_out(self.written)

    @cached_property
    def is_distribution(self) -> bool:
        """Whether it is written as one, and not as a formula."""
        if self.quantity == "predictive":
            called = (
                terms.name_of(node) for node in ast.walk(self.tree) if isinstance(node, ast.Call)
            )
            return any(name not in formula.FUNCTIONS for name in called)
        return self.quantity == "posterior"

    @cached_property
    def is_typed(self) -> bool:
        """Whether it is just a number, which may have been rounded."""
        bare = self.tree.operand if isinstance(self.tree, ast.UnaryOp) else self.tree
        return isinstance(bare, ast.Constant)

    @cached_property
    def names_on_the_right(self) -> set[str]:
        return terms.names_in(self.tree) if self.is_distribution else formula.free_names(self.tree)

    @cached_property
    def names(self) -> set[str]:
        """On both sides."""
        on_the_left = (formula.free_names(subject.tree) for subject in self.subjects)
        return self.names_on_the_right.union(*on_the_left)

    @property
    def about(self) -> str:
        return " and ".join(map(str, self.subjects))
