"""Smoothing with a prior learnt from the groups: hierarchical, or by maximum likelihood."""

from dataclasses import replace

import numpy as np

from bayescheck.analysis.groups import fixed
from bayescheck.analysis.groups.averaging import averaged_rows
from bayescheck.analysis.groups.checks.averaged_rows import check_averaged_rows, second_rules
from bayescheck.analysis.groups.checks.rows import ROW_FIGURES
from bayescheck.analysis.groups.gauss import gauss_rules
from bayescheck.analysis.groups.table import Groups, Hierarchy, Smoothed
from bayescheck.analysis.pipeline import crosscheck
from bayescheck.analysis.references.quadrature import peaks
from bayescheck.analysis.routes import density_of
from bayescheck.analysis.settings import Settings
from bayescheck.analysis.verdicts import Checklist
from bayescheck.models.distributions.base import Mode
from bayescheck.models.distributions.beta import Beta
from bayescheck.models.distributions.normal import Normal
from bayescheck.models.errors import Caveat, InputError
from bayescheck.models.parameters import ROUNDS_TO_BOUND
from bayescheck.models.populations.model import PooledModel
from bayescheck.models.posterior import Posterior
from bayescheck.models.priors.component import FLAT_ON, conjugate_text
from bayescheck.models.priors.joint import JointPrior
from bayescheck.models.priors.targets import name_in
from bayescheck.models.priors.text import PriorText

_CLEAR = 1e-6
"""In the log likelihood: a peak that stands out by less has no place that floats can find."""
_HEIGHT_ROUNDING = 1e-12
"""Relative to the log likelihood's terms."""


def with_hyperprior(groups: Groups, text: str) -> tuple[Groups, JointPrior]:
    """The hyperparameters that the text names decide the population's form."""
    if not groups.size.any():
        raise InputError("No group has any data to learn a prior from. Give --prior.")
    first = groups.population.space.names[0]
    clauses = filter(str.strip, text.split(";"))
    population = groups.population.naming([name_in(clause) or first for clause in clauses])
    defaults = population.default_hyperpriors(groups.x, groups.size, groups.rows)
    hyperprior = PriorText(text, population.space, defaults).bind({})
    return replace(groups, population=population), hyperprior


def hierarchical(groups: Groups, text: str, settings: Settings) -> Smoothed:
    groups, hyperprior = with_hyperprior(groups, text)
    model, interval = groups.pooled(hyperprior), settings.interval
    report = crosscheck(model, settings=settings)
    assert report.reference is not None
    density, quadrature = density_of(model), report.reference.source
    averaged, checklist = averaged_rows(groups, density, quadrature, interval), report.checklist
    rules = second_rules(groups, density, quadrature)
    if settings.check:
        checks = check_averaged_rows(groups, rules, quadrature, averaged, interval)
        checklist += Checklist(tuple(checks), (*ROW_FIGURES, "population_prior"))
    return Smoothed(
        "hierarchical",
        groups,
        averaged.table,
        averaged.prior,
        checklist,
        [*report.caveats, *averaged.caveats],
        joint=Hierarchy(hyperprior, report, gauss_rules(density, quadrature), rules),
        hyperprior=hyperprior,
        report=report,
    )


def empirical(groups: Groups, settings: Settings) -> Smoothed:
    """The prior of greatest marginal likelihood, or the hierarchical answer if there is none."""
    flat = (f"{one.name} ~ {FLAT_ON[one.ranges[0]]}" for one in groups.population.spaces["spread"])
    by_spread, hyperprior = with_hyperprior(groups, "; ".join(flat))
    model = by_spread.pooled(hyperprior)
    if (best := _maximum_likelihood(model)) is None:
        smoothed = hierarchical(groups, "", settings)
        message = (
            "No prior maximises the marginal likelihood: the groups have no events, differ by no "
            "more than chance, or are each all-or-nothing. This is the hierarchical answer."
        )
        return replace(smoothed, caveats=[Caveat("no-empirical-prior", message), *smoothed.caveats])
    prior = model.population.prior(*np.array(best.point))
    smoothed = replace(fixed.smooth(groups, conjugate_text(prior), settings), method="empirical")
    if not settings.check:
        return smoothed
    only = frozenset({"likelihood", "statistics", "map"})
    reference = Posterior("search", model.space, mode=best)
    learnt = crosscheck(model, settings=replace(settings, only=only), reference=reference)
    checks = tuple(
        replace(check, name=f"prior {check.name}", covers=("population_prior",))
        for check in learnt.checklist.checks
    )
    return replace(
        smoothed, checklist=Checklist(checks, ("population_prior",)) + smoothed.checklist
    )


def _maximum_likelihood(model: PooledModel) -> Mode | None:
    counted = model.population.distribution is not Normal
    if counted and not model.x.any():
        return None
    density = density_of(model).natural
    found = peaks.find_peaks(density, model.landmarks)
    if not found or found[0].on_edge:
        return None
    # The likelihood levels off as the spread vanishes; a peak has to stand clear of that level.
    level = density.log(found[0].point - [0, ROUNDS_TO_BOUND])[0]
    events = (
        (model.size if model.population.distribution is Beta else model.x).sum() if counted else 0
    )
    if found[0].height <= level + _CLEAR + _HEIGHT_ROUNDING * (abs(level) + events):
        return None
    return Mode("interior", peaks.values_at(density, found[0]))
