"""Read a claim as the books write it, into each thing that it may mean."""

import ast
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from bayescheck.analysis.formulas import distributions
from bayescheck.analysis.formulas.cases import variables
from bayescheck.analysis.formulas.claim import EVIDENCES, QUANTITIES, Claim
from bayescheck.analysis.formulas.scales import Subject
from bayescheck.analysis.formulas.steps import Steps
from bayescheck.analysis.formulas.sweep import Sweep
from bayescheck.models import formula
from bayescheck.models.errors import InputError, unknown
from bayescheck.models.families.bernoulli import Bernoulli
from bayescheck.models.families.categorical import Categorical
from bayescheck.models.families.poisson import Poisson
from bayescheck.models.priors import terms
from bayescheck.models.priors.targets import Target, in_sigma

_FORM = re.compile(r"\s*(\w+)\s*(?:\[(.*?)\]|\((.*?)\))?\s*[=~](?!=)(.*)", re.DOTALL)
_ELEMENT = re.compile(r"theta\[(.*?)\]")
_OTHER_NAMES = {
    "mode": "map",
    "variance": "var",
    "marginal_likelihood": "evidence",
    "log_marginal_likelihood": "log_evidence",
}


@dataclass(frozen=True)
class Parts:
    """A claim's text, taken apart before the model is known."""

    text: str
    quantity: str
    about: str
    given: str
    tree: ast.expr

    @classmethod
    def of(cls, text: str) -> Parts:
        if len(text) > formula.MAX_LENGTH:
            raise InputError(
                f"A claim is too long; the limit is {formula.MAX_LENGTH:,} characters."
            )
        if not (parts := _FORM.fullmatch(text)):
            raise InputError(
                f"Write the claim {text[:80]!r} as QUANTITY = EXPRESSION, as in 'mean = k / n'."
            )
        quantity = _OTHER_NAMES.get(parts[1].lower(), parts[1].lower())
        if quantity not in QUANTITIES:
            raise unknown("quantity", parts[1], QUANTITIES)
        about, _, given = (parts[2] or parts[3] or "").partition("|")
        return cls(text, quantity, about.strip(), given.strip(), formula.parse_tree(parts[4]))

    def is_about(self, name: str, other: str, steps: Steps) -> bool:
        """Whether it takes `name` to be unknown, of a Normal's two parameters."""
        named = (formula.free_names(tree) for tree in _listed(self.about, steps))
        return terms.is_joint(self.tree) or any(name in x and other not in x for x in named)


def readings(parts: Parts, sweep: Sweep, steps: Steps) -> list[Claim]:
    """The plainest first."""
    names = variables(sweep.family)
    held = _held(parts, names, sweep, steps)
    unknowns = [name for name in names if name != held]
    claim = Claim(parts.text, parts.quantity, (), parts.tree, steps, held)
    if parts.quantity in (*EVIDENCES, "predictive"):
        if parts.about or parts.given:
            raise InputError(f"The {parts.quantity} is of the whole model, so it takes no [...].")
        found = list(_of_data(claim, sweep))
    else:
        trees = _listed(_with_numbered_elements(parts.about, sweep), steps)
        subjects = tuple(_subject(tree, unknowns) for tree in trees)
        found = list(_of_parameters(replace(claim, subjects=subjects), unknowns, sweep))
    _require_known_names(found[0], sweep)
    return found


def _listed(text: str, steps: Steps) -> list[ast.expr]:
    """The formulas between commas, in the parameters' own names."""
    if not text:
        return []
    tree = formula.parse_tree(text)
    trees = tree.elts if isinstance(tree, ast.Tuple) else [tree]
    return [in_sigma(steps.written_out(one)) for one in trees]


def _with_numbered_elements(text: str, sweep: Sweep) -> str:
    """`fit` calls a category's share theta[label]."""
    if not isinstance(family := sweep.family, Categorical):
        return text

    def numbered(element: re.Match[str]) -> str:
        if element[1] not in family.categories:
            raise unknown("category", element[1], family.categories)
        return f"theta{family.categories.index(element[1]) + 1}"

    text = _ELEMENT.sub(numbered, text)
    return "" if text == "theta" else text


def _held(parts: Parts, names: list[str], sweep: Sweep, steps: Steps) -> str | None:
    """To be given the data, or a known constant, changes nothing."""
    given = set().union(*map(formula.free_names, _listed(parts.given, steps)))
    if strangers := given - {*names, *sweep.symbols, "x", "y", "data"}:
        raise unknown("parameter", min(strangers), names)
    if not (held := given & set(names)):
        return None
    if names != ["mu", "sigma"] or len(held) > 1:
        raise InputError("A full conditional is of mu given sigma, or of sigma given mu.")
    return min(held)


def _subject(tree: ast.expr, unknowns: list[str]) -> Subject:
    named = formula.free_names(tree)
    if not (own := [name for name in unknowns if name in named]):
        raise unknown("parameter", formula.shown(tree), unknowns)
    if own[1:]:
        raise InputError(
            f"{formula.shown(tree)} is a function of {' and '.join(own)}; a claim can be about a "
            "function of one parameter."
        )
    subject = Subject(own[0], tree)
    _ = subject.slope  # refuses a kink or a jump
    return subject


def _of_parameters(claim: Claim, unknowns: list[str], sweep: Sweep) -> Iterator[Claim]:
    subjects, quantity = claim.subjects, claim.quantity
    is_joint = quantity == "posterior" and terms.is_joint(claim.tree)
    if is_joint or (quantity == "density" and len(subjects) != 1) or len(subjects) > 1:
        if not (is_joint or quantity == "density"):
            raise InputError(f"This {quantity} can be of one parameter, not of {claim.about}.")
        if subjects and sorted(subject.name for subject in subjects) != sorted(unknowns):
            raise InputError(f"A joint claim is about each of {', '.join(unknowns)}, once.")
        if is_joint:
            _require_its_own_scales(claim, unknowns)
            yield replace(claim, subjects=tuple(map(Subject.of, unknowns)))
            return
    is_rescaled = not all(subject.is_plain for subject in subjects)
    if sweep.family.space.is_simplex and is_rescaled and (quantity == "map" or subjects[1:]):
        raise InputError("Shares have no joint density on that scale. Try marginal_mode.")
    if subjects:
        yield claim
        return
    names = unknowns if quantity == "density" else unknowns[:1]
    plain = replace(claim, subjects=tuple(map(Subject.of, names)))
    written = replace(claim, subjects=tuple(as_in_the_prior(name, sweep) for name in names))
    if written.about == plain.about:
        yield plain
        return
    for one in (plain, written):
        yield replace(one, reading=f"the {quantity} is that of {one.about}")


def _require_its_own_scales(claim: Claim, unknowns: list[str]) -> None:
    """A joint distribution's name says which scale it is on."""
    name = terms.name_of(claim.tree)
    power, _ = terms.NORMAL_PRIORS.get(name, (1, ()))
    own = [str(Target(one, power if one == "sigma" else 1)) for one in unknowns]
    written = [str(subject).replace(" ", "") for subject in claim.subjects]
    if written and written not in (own, unknowns):
        raise InputError(f"{name} is a distribution of {' and '.join(own)}, not of {claim.about}.")


def as_in_the_prior(name: str, sweep: Sweep) -> Subject:
    """A parameter on the scale that its prior was written on."""
    target = sweep.prior.target_of(name) if name in sweep.prior.domains else Target(name)
    return Subject(name, formula.parse_tree(str(target)))


def _of_data(claim: Claim, sweep: Sweep) -> Iterator[Claim]:
    if claim.quantity == "predictive":
        for tree, order in distributions.argument_orders(claim.written):
            yield replace(claim, written=tree, reading=order)
    elif isinstance(sweep.family, Bernoulli):
        is_counted = sweep.was_given("trials") if sweep.data else sweep.is_one_count
        if not (is_counted and sweep.is_one_count):
            yield replace(claim, lacks_constant=True, reading="the evidence is of the sequence")
        if is_counted:
            yield replace(claim, reading="the evidence is of the count of successes, in any order")
    else:
        yield claim


def _require_known_names(claim: Claim, sweep: Sweep) -> None:
    own = [subject.name for subject in claim.subjects]
    allowed = [*sweep.symbols, *filter(None, [claim.held]), *_of_new_data(claim, sweep)]
    for name in sorted(claim.names - set(allowed)):
        if name in own and (claim.quantity == "density" or name not in claim.names_on_the_right):
            continue
        if name in variables(sweep.family) and name not in own and len(own) == 1:
            example = f"{claim.quantity}[{claim.about} | {name}]"
            raise InputError(f"{name} is not known here. For a full conditional, claim {example}.")
        raise unknown("name in the claim:", name, [*allowed, *claim.steps.written])


def _of_new_data(claim: Claim, sweep: Sweep) -> Sequence[str]:
    if claim.quantity != "predictive":
        return ()
    if "x" in sweep.symbols:
        raise InputError("In a predictive, x is the new observation. Rename the prior's x.")
    sizes = {Bernoulli: ["new_trials"], Poisson: ["new_exposure"]}.get(type(sweep.family), [])
    return sizes if claim.is_distribution else ["x", *sizes]
