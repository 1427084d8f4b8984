"""What a verdict takes for granted, beyond what the user wrote."""

from collections.abc import Iterator

from bayescheck.analysis.formulas.cases import variables
from bayescheck.analysis.formulas.claim import EVIDENCES, Claim
from bayescheck.analysis.formulas.sweep import Sweep
from bayescheck.models import formula
from bayescheck.models.families.bernoulli import Bernoulli
from bayescheck.models.families.categorical import Categorical
from bayescheck.models.families.gamma import ConstantHazard
from bayescheck.models.families.negative_binomial import Geometric, NegativeBinomial
from bayescheck.models.families.poisson import Poisson

_MOST_LISTED = 6


def assumptions(claim: Claim, sweep: Sweep) -> list[str]:
    return [*filter(None, [claim.reading]), *_of_claim(claim, sweep), *_of_model(claim, sweep)]


def _of_claim(claim: Claim, sweep: Sweep) -> Iterator[str]:
    names = [name for name in variables(sweep.family) if name != claim.held]
    if claim.quantity == "map" and names[1:]:
        (subject,) = claim.subjects
        axes = [str(subject) if name == subject.name else name for name in names]
        among = " and ".join(axes) if len(axes) == 2 else "all the shares"
        yield f"the MAP is the joint mode of {among}"
    if claim.quantity == "predictive" and not {"new_exposure", "new_trials"} & claim.names:
        if isinstance(sweep.family, Poisson):
            yield "the new observation has unit exposure"
        if isinstance(sweep.family, Bernoulli) and not claim.is_distribution:
            yield "the new observation is one trial"


def _of_model(claim: Claim, sweep: Sweep) -> Iterator[str]:
    family, prior = sweep.family, sweep.prior
    yield from (f"{name} is known" for name in sweep.constants if name in ("mu", "sigma"))
    for name, clause in prior.clauses.items():
        if prior.given and name not in prior.given:
            yield f"{name} has its default prior, {formula.shown(clause.tree)}"
    if isinstance(family, Poisson):
        if not sweep.varies_exposure and not sweep.was_given("exposure"):
            yield "unit exposure: each observation has an exposure of 1"
        elif sweep.varies_exposure and claim.quantity in EVIDENCES:
            yield "the observations share the exposure equally"
    is_uncensored = not sweep.censors and not sweep.was_given("censored")
    if isinstance(family, ConstantHazard) and is_uncensored:
        yield "no observation is censored"
    if isinstance(family, Geometric):
        yield "an observation counts the trials up to and including the first success"
    elif isinstance(family, NegativeBinomial):
        yield "an observation counts the failures"
    if isinstance(family, Categorical):
        labels = dict(zip(variables(family), family.categories, strict=True))
        if any(name != f"theta{label}" for name, label in labels.items()):
            pairs = [f"{name} is {label}" for name, label in labels.items()]
            shown = ", ".join(pairs[:_MOST_LISTED])
            yield f"{shown}, and so on" if pairs[_MOST_LISTED:] else shown
