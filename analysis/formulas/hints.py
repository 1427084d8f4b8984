"""Explain a wrong claim by finding a known slip that would make it right in every case."""

import ast
import copy
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from bayescheck.analysis.formulas.cases import Case
from bayescheck.analysis.formulas.claim import NUMBERS, Claim, Outcome, truth, variables
from bayescheck.models import formula
from bayescheck.models.errors import InputError
from bayescheck.models.priors.component import FLAT_ON

type Test = Callable[[Case], Outcome | None]

_MEANINGS = {
    "mean": "the posterior mean",
    "map": "the MAP (the posterior mode)",
    "mle": "the MLE (the prior is left out)",
    "median": "the posterior median",
    "var": "the posterior variance",
    "sd": "the posterior sd",
    "precision": "the posterior precision (one over the variance)",
}
_SLIPS = {
    "{} + 1": "An off-by-one",
    "{} - 1": "An off-by-one",
    "1 / {}": "A rate in place of a scale, or the reverse",
    "{} ** 2": "An sd in place of a variance",
    "sqrt({})": "A variance in place of an sd",
}
_MOST_EDITS = 300
_MOST_CASES = 80


def hint(claim: Claim, failing: Sequence[Case], passing: Sequence[Case]) -> str | None:
    if claim.quantity == "map" and passing and not any(map(_interior, failing)):
        return (
            "The formula holds only for an interior mode. Here the density is highest on the "
            "boundary, where its derivative need not be zero."
        )
    cases = [
        *failing[: _MOST_CASES // 2],
        *failing[-_MOST_CASES // 4 :],
        *passing[: _MOST_CASES // 4],
    ]
    return next((text for text, test in _alternatives(claim) if _explains(test, cases)), None)


def _explains(test: Test, cases: Sequence[Case]) -> bool:
    tested = 0
    for case in cases:
        try:
            outcome = test(case)
        except InputError:
            return False
        except formula.UndeterminedError:
            continue
        if outcome is not None and not outcome.holds:
            return False
        tested += outcome is not None
    return tested >= len(cases) / 4


def _alternatives(claim: Claim) -> Iterator[tuple[str, Test]]:
    def as_quantity(quantity: str) -> Test:
        return lambda case: (
            None
            if quantity == "map" and not _interior(case)
            else claim.equals(case, truth(case, case.reference, quantity, claim.index or 0))
        )

    if claim.quantity in NUMBERS:
        for quantity, meaning in _MEANINGS.items():
            if quantity != claim.quantity:
                yield (
                    f"This is {meaning}, not {_MEANINGS[claim.quantity]}.",
                    as_quantity(quantity),
                )
    if claim.quantity != "mle":
        yield (
            "The prior was left out: this is the answer under a flat prior.",
            lambda case: claim.test(_without_prior(case)),
        )
    for count, (slip, tree) in enumerate(_edits(claim.tree, {"n", "k", *variables(claim.family)})):
        if count < _MOST_EDITS:
            repaired = replace(claim, tree=tree)
            shown = ast.unparse(tree).replace(" ** ", "^").replace("lambda_", "lambda")
            yield f"{slip}: {shown} holds in every case tried.", repaired.test


def _interior(case: Case) -> bool:
    mode = case.reference.mode if case.reference else None
    return mode is not None and mode.kind == "interior"


def _without_prior(case: Case) -> Case:
    family = case.model.family
    flat = [f"{one.name} ~ {FLAT_ON[one.ranges[0]]}" for one in family.space]
    prior = family.prior_text("" if family.space.is_simplex else "; ".join(flat)).bind({})
    return replace(case, model=replace(case.model, prior=prior))


def _edits(tree: ast.expr, not_scales: set[str]) -> Iterator[tuple[str, ast.expr]]:
    """The formula with one slip undone: in one place, for one name, or for the scales."""
    called = {id(node.func) for node in ast.walk(tree) if isinstance(node, ast.Call)}
    places = [
        (i, node)
        for i, node in enumerate(ast.walk(tree))
        if isinstance(node, ast.Name | ast.Constant | ast.BinOp | ast.Call)
        and id(node) not in called
        and not (isinstance(node, ast.Call) and ast.unparse(node.func) not in formula.FUNCTIONS)
    ]
    by_name: dict[str, set[int]] = {}
    for i, node in places:
        if isinstance(node, ast.Name):
            by_name.setdefault(node.id, set()).add(i)
    scales = {
        i
        for name, own in by_name.items()
        if name not in not_scales and "_x" not in name
        for i in own
    }
    pairs = [by_name["sigma"] | own for own in by_name.values()] if "sigma" in by_name else []
    for chosen in [*({i} for i, _ in places), *by_name.values(), *pairs, scales]:
        for template, slip in _SLIPS.items():
            yield slip, _rewritten(tree, chosen, template)


def _rewritten(tree: ast.expr, chosen: set[int], template: str) -> ast.expr:
    clone = copy.deepcopy(tree)
    targets = {id(node) for i, node in enumerate(ast.walk(clone)) if i in chosen}

    class Rewrite(ast.NodeTransformer):
        def visit(self, node: ast.AST) -> ast.AST:
            if id(node) in targets:
                return ast.parse(template.format(f"({ast.unparse(node)})"), mode="eval").body
            return self.generic_visit(node)

    rewritten = Rewrite().visit(clone)
    assert isinstance(rewritten, ast.expr)
    return rewritten
