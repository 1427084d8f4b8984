"""What a wrong claim might be the right answer to. Those that explain more come first."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from bayescheck.analysis.formulas import figures
from bayescheck.analysis.formulas.arithmetic import Arithmetic
from bayescheck.analysis.formulas.cases import Case, variables
from bayescheck.analysis.formulas.claim import EVIDENCES, FIGURES, Claim
from bayescheck.analysis.formulas.edits import edits
from bayescheck.analysis.formulas.notation import as_in_the_prior
from bayescheck.analysis.formulas.outcome import Outcome, Test
from bayescheck.analysis.formulas.predictions import Prediction
from bayescheck.analysis.formulas.scales import Scale, Subject
from bayescheck.analysis.formulas.steps import Steps
from bayescheck.analysis.formulas.sweep import Sweep, one_count
from bayescheck.analysis.formulas.trial import Trial, as_claimed, figure_test
from bayescheck.models import formula
from bayescheck.models.families.bernoulli import Bernoulli
from bayescheck.models.families.conditional import variance_prior
from bayescheck.models.families.registry import with_constants
from bayescheck.models.parameters import POSITIVE, REAL, UNIT
from bayescheck.models.priors import terms
from bayescheck.models.priors.component import FLAT_ON
from bayescheck.models.priors.joint import NormalInverseGamma, Separate

_MEANINGS = {
    "mean": "the posterior mean",
    "map": "the MAP (the posterior mode)",
    "mle": "the MLE (the prior is left out)",
    "median": "the posterior median",
    "var": "the posterior variance",
    "sd": "the posterior sd",
    "precision": "the posterior precision (one over the variance)",
    "marginal_mode": "the marginal mode",
}
_INVERSES = {
    "x": "x",
    "x**2": "sqrt(x)",
    "1 / x": "1 / x",
    "1 / x**2": "1 / sqrt(x)",
    "log(x)": "exp(x)",
    "1 - x": "1 - x",
    "x / (1 - x)": "x / (1 + x)",
    "logit(x)": "expit(x)",
}
_USUAL_SCALES = {
    REAL: ("x",),
    POSITIVE: ("x", "x**2", "1 / x", "1 / x**2", "log(x)"),
    UNIT: ("x", "1 - x", "x / (1 - x)", "logit(x)"),
}
_SCALES_OF_PRIORS = {"LogNormal": "log(x)", "LogitNormal": "logit(x)"}
_ESTIMATES = {"mean": "posterior mean", "map": "MAP", "mle": "MLE"}


@dataclass(frozen=True)
class Slip:
    """It was made if this claim holds under this trial."""

    text: str
    claim: Claim
    trial: Trial = as_claimed
    may_coincide: bool = False
    """It often gives the same formula as another, and then both are named."""


def of_reasoning(claim: Claim, sweep: Sweep) -> Iterator[Slip]:
    if claim.quantity in figures.MODES and len(variables(sweep.family)) > 1 and not claim.held:
        yield _other_mode(claim)
    yield from _changes_of_scale(claim, sweep)
    if claim.quantity in FIGURES:
        for quantity, meaning in _MEANINGS.items():
            if quantity not in (claim.quantity, "marginal_mode"):
                text = f"This is {meaning}, not {_MEANINGS[claim.quantity]}."
                yield Slip(text, replace(claim, quantity=quantity), _unless_on_a_bound)
    yield from _other_scales(claim, sweep)
    if claim.quantity == "predictive":
        yield from _plug_ins(claim, sweep)
    if claim.quantity in EVIDENCES:
        yield from _constants(claim, sweep)
    yield from _other_models(claim, sweep)


def _other_mode(claim: Claim) -> Slip:
    if claim.quantity == "map":
        text = (
            f"This is the marginal mode of {claim.about}, with the rest integrated out. The MAP is "
            f"the joint mode; to claim this one, write marginal_mode[{claim.about}]."
        )
        return Slip(text, replace(claim, quantity="marginal_mode"), _unless_on_a_bound, True)
    text = "This is the joint mode (the MAP), not the marginal mode."
    return Slip(text, replace(claim, quantity="map"), _unless_on_a_bound)


def _unless_on_a_bound(claim: Claim, case: Case) -> Test | None:
    """A formula for a mode is seldom meant to hold there."""
    truth = figures.figure(case, claim.quantity, claim.subjects[0].at(case))
    return figure_test(claim, None if truth and truth.on_bound else truth)


def _usual_scales(subject: Subject, sweep: Sweep) -> dict[str, Subject]:
    """Apart from its own."""
    domain = sweep.family.space.ranges[variables(sweep.family).index(subject.name)]
    others = {function: Subject.of(subject.name, function) for function in _USUAL_SCALES[domain]}
    return {function: other for function, other in others.items() if str(other) != str(subject)}


def _scales_in_play(subject: Subject, sweep: Sweep) -> dict[str, Subject]:
    """A change of scale explains a slip only if the derivation had cause to make one."""
    name, clause = subject.name, sweep.prior.clauses.get(subject.name)
    own = _SCALES_OF_PRIORS.get(terms.name_of(clause.tree)) if clause else None
    written = str(as_in_the_prior(name, sweep))
    return {
        function: other
        for function, other in _usual_scales(subject, sweep).items()
        if function in ("x", own) or str(other) in (written, "sigma^2")
    }


def _changes_of_scale(claim: Claim, sweep: Sweep) -> Iterator[Slip]:
    for i, subject in enumerate(claim.subjects):
        for function, other in _scales_in_play(subject, sweep).items():
            measure = (*claim.subjects[:i], other, *claim.subjects[i + 1 :])
            if claim.quantity in figures.MODES:
                text = (
                    f"A Jacobian is missing: this is the mode of {other}, turned into {subject}. "
                    "A density gains a factor when its scale changes, which moves its mode."
                )
                yield Slip(text, claim, partial(_carried_over, function))
            elif claim.quantity == "mean":
                text = (
                    f"This is the mean of {other}, turned into {subject}. The mean of a function "
                    "is not that function of the mean."
                )
                yield Slip(text, claim, partial(_carried_over, function))
            elif claim.quantity in ("density", "posterior") and not terms.is_joint(claim.tree):
                text = f"A Jacobian is missing: this is the density of {other}, not of {subject}."
                yield Slip(text, replace(claim, measure=measure))


def _carried_over(function: str, claim: Claim, case: Case) -> Test | None:
    """The figure on another scale, put through the function that leads to the claim's."""
    subject = claim.subjects[0]
    other = Subject.of(subject.name, function).at(case)
    truth = figures.figure(case, claim.quantity, other)
    if truth is None or truth.on_bound:
        return None
    inverse = Subject.of(subject.name, _INVERSES[function]).tree
    onward = Subject(subject.name, formula.substituted(subject.tree, {subject.name: inverse}))
    scale: Scale = replace(onward.at(case), support=other.image)
    return figure_test(claim, figures.carried(truth, scale))


def _other_scales(claim: Claim, sweep: Sweep) -> Iterator[Slip]:
    if claim.quantity not in (*FIGURES, "posterior") or len(claim.subjects) > 1:
        return
    (subject,), noun = claim.subjects, _MEANINGS.get(claim.quantity, "the posterior")
    for other in _usual_scales(subject, sweep).values():
        text = f"The wrong scale: this is {noun} of {other}, not of {subject}."
        yield Slip(text, replace(claim, subjects=(other,)))
    if subject.name == "mu" and "sigma" in variables(sweep.family) and not claim.held:
        for other in (Subject.of("sigma", function) for function in _USUAL_SCALES[POSITIVE]):
            text = f"This is {noun} of {other}, not of mu. Name it: {claim.quantity}[{other}]."
            yield Slip(text, replace(claim, subjects=(other,)))


def _plug_ins(claim: Claim, sweep: Sweep) -> Iterator[Slip]:
    for quantity, estimate in _ESTIMATES.items():
        text = (
            f"A plug-in: this is the sampling distribution at the {estimate}. The predictive "
            "averages it over the posterior, and so is wider."
        )
        has_sigma = "sigma" in variables(sweep.family)
        for of_sigma in ("x", "x**2", "1 / x**2") if has_sigma else ("x",):
            yield Slip(text, claim, partial(_plugged_in, quantity, of_sigma))


def _plugged_in(quantity: str, of_sigma: str, claim: Claim, case: Case) -> Test | None:
    values = []
    for name in case.variables:
        function = of_sigma if name == "sigma" else "x"
        if (truth := figures.figure(case, quantity, Subject.of(name, function).at(case))) is None:
            return None
        values.append(formula.evaluate(formula.filled(_INVERSES[function]), {"x": truth.value}))

    def test(arithmetic: Arithmetic) -> Outcome | None:
        prediction = Prediction.of(claim, arithmetic)
        if prediction is None or not len(x := prediction.points()):
            return None
        return prediction.compared(claim, arithmetic, x, prediction.plugged_in(x, np.array(values)))

    return test


def _constants(claim: Claim, sweep: Sweep) -> Iterator[Slip]:
    if not claim.lacks_constant:
        text = (
            "The likelihood's constant was left out. It does not matter to a posterior, but it is "
            "part of the evidence."
        )
        yield Slip(text, replace(claim, lacks_constant=True))
    if isinstance(sweep.family, Bernoulli):
        text = (
            "This is the evidence for the count of successes, with its binomial coefficient. That "
            "is the binomial family's; the bernoulli family's is for the sequence."
        )
        yield Slip(text, replace(claim, lacks_constant=False), _as_one_count)


def _as_one_count(claim: Claim, case: Case) -> Test | None:
    return as_claimed(claim, case.under(data=one_count(case.model.family, case.model.statistics)))


def _other_models(claim: Claim, sweep: Sweep) -> Iterator[Slip]:
    if claim.held == "mu" and sweep.prior.joint:
        text = "The prior of mu depends on sigma too, and its term was left out."
        yield Slip(text, claim, _without_the_prior_of_mu)
    if "mu" in sweep.constants and "mu" not in claim.names:
        text = (
            "This holds where mu is unknown too. A prior on sigma alone makes mu known; add "
            "'mu ~ Flat();' to the prior if it is not."
        )
        yield Slip(text, claim, _with_mu_unknown)
    if claim.quantity not in ("mle", *EVIDENCES):
        yield Slip("The prior was left out: this is the answer under a flat prior.", claim, _flat)


def _without_the_prior_of_mu(claim: Claim, case: Case) -> Test | None:
    joint = case.joint and case.joint.prior
    assert isinstance(joint, NormalInverseGamma)
    prior = Separate.of(sigma=variance_prior(joint.alpha, joint.beta))
    return as_claimed(claim, case.under(prior=prior))


def _with_mu_unknown(claim: Claim, case: Case) -> Test | None:
    family, own = with_constants(case.model.family), case.model.prior
    flat = family.prior_text("").bind({})
    assert isinstance(flat, Separate) and isinstance(own, Separate)
    prior = Separate.of(mu=flat.priors[0], sigma=own.priors[0])
    return as_claimed(claim, case.under(family=family, prior=prior))


def _flat(claim: Claim, case: Case) -> Test | None:
    family = case.model.family
    flat = [f"{one.name} ~ {FLAT_ON[one.ranges[0]]}" for one in family.space]
    prior = family.prior_text("" if family.space.is_simplex else "; ".join(flat)).bind({})
    return as_claimed(claim, case.under(prior=prior))


def of_the_pen(claim: Claim, sweep: Sweep) -> Iterator[Slip]:
    trees = {"": claim.written} | claim.steps.behind(claim.written)
    data = (name for name in sweep.symbols if name in ("n", "k") or "_x" in name)
    for slip, changed in edits(trees, {*data, *variables(sweep.family)}):
        steps = Steps({name: changed.get(name, x) for name, x in claim.steps.written.items()})
        repaired = replace(claim, written=changed.get("", claim.written), steps=steps)
        shown = [f"{name} = {formula.shown(x)}".removeprefix(" = ") for name, x in changed.items()]
        if shown[1:] or "" not in changed:
            yield Slip(f"{slip}: it holds in every case tried with {'; '.join(shown)}.", repaired)
        else:
            yield Slip(f"{slip}: {shown[0]} holds in every case tried.", repaired)
