"""Marks for what `compare` adds: by integration for independent groups, and else by draws."""

from typing import Any

import numpy as np

from truth import marks
from truth.axes import Array
from truth.law import ONE_SD, Law, panels
from truth.marks import DRAWS, FIGURE, PROBABILITY, STANDARD_ERRORS, Cdf, Marks
from truth.populations import Normal, Population
from truth.problem import Problem

type Rows = list[dict[str, Any]]


def spread_of(draws: Array) -> float:
    """Only a tolerance rests on this, so draws are accurate enough."""
    low, high = np.quantile(draws, ONE_SD, method="nearest")
    return float(np.nan_to_num(np.fmin((high - low) / 2, draws.std()), posinf=0))


def _sign(problem: Problem) -> int:
    return -1 if problem.call.get("best") == "lowest" else 1


def _baseline(problem: Problem) -> int | None:
    label = problem.call.get("baseline")
    return None if label is None else problem.table["g"].index(label)


def _lift_levels(problem: Problem) -> dict[str, float]:
    return {"lift": 0.5} | {f"lift_{key}": p for key, p in marks.tails(problem.mass).items()}


def _lift_tolerance(population: Population, lifts: Array) -> float:
    # A ratio less 1 carries the ratio's rounding.
    return FIGURE * spread_of(lifts) + marks.rounding(0 if isinstance(population, Normal) else 1)


def _own_lift(row: dict[str, Any], problem: Problem) -> Marks:
    return ((f"{row['group']}.{key}", marks.near(row[key], 0, 0)) for key in _lift_levels(problem))


def _masses(law: Law, nodes: Array, weights: Array) -> Array:
    return weights * np.exp(law.log_density(nodes) - law.log_total)


def _lift_cdf(population: Population, law: Law, baseline: Law) -> Cdf:
    own = baseline.bulk()

    def cdf(lift: float) -> float:
        moved = np.nan_to_num(population.lifted(law.bulk(), lift, -1))
        nodes, weights = panels(np.union1d(own, np.clip(moved, own[0], own[-1])))
        below = law.cdf_u(population.lifted(nodes, lift, 1))
        return float((_masses(baseline, nodes, weights) * below).sum())

    return np.vectorize(cdf)


def _exact_beyond_its_panels(law: Law, nodes: Array) -> Array:
    """A series is off by 1e-8 at its ends, which a wide gap between groups magnifies."""
    below, edges = law.cdf_u(nodes), law.bulk()
    beyond = (nodes < edges[0]) | (nodes > edges[-1])
    return np.where(beyond & (np.abs(below - below.round()) < 1e-6), below.round(), below)


def independent(
    problem: Problem, rows: Rows, population: Population, laws: list[Law], draws: Array
) -> Marks:
    sign, axis = _sign(problem), population.axis
    edges = np.concatenate([law.bulk() for law in laws])
    # One panel across a wide gap between groups would mismeasure its length.
    nodes, weights = panels(np.union1d(edges, np.linspace(edges.min(), edges.max(), 64)))
    below = np.array([_exact_beyond_its_panels(law, nodes) for law in laws])
    worse = below if sign > 0 else 1 - below
    lengths = weights * np.exp(axis.log_jacobian(nodes))
    best_sd = axis.x(sign * (sign * draws).max(0)).std()
    for i, (row, law) in enumerate(zip(rows, laws, strict=True)):
        others = np.delete(worse, i, axis=0).prod(0)
        wins = (_masses(law, nodes, weights) * others).sum()
        yield f"{row['group']}.prob_best", marks.near(row["prob_best"], wins, PROBABILITY)
        # The loss is the length of the levels that this group misses and another reaches.
        loss = (lengths * worse[i] * (1 - others)).sum()
        tolerance = FIGURE * np.hypot(law.moments[1], best_sd)
        yield f"{row['group']}.expected_loss", marks.near(row["expected_loss"], loss, tolerance)
    if (base := _baseline(problem)) is None:
        return
    for i, (row, law) in enumerate(zip(rows, laws, strict=True)):
        if i == base:
            yield from _own_lift(row, problem)
            continue
        cdf = _lift_cdf(population, law, laws[base])
        tolerance = _lift_tolerance(population, population.lift(draws[i], draws[base]))
        for key, p in _lift_levels(problem).items():
            yield f"{row['group']}.{key}", marks.quantile(row[key], cdf, p, tolerance)
        beats, key = 1 - cdf(0.0) if sign > 0 else cdf(0.0), "prob_beats_baseline"
        yield f"{row['group']}.{key}", marks.near(row[key], float(beats), PROBABILITY)


def _chance_error(p: float) -> float:
    return STANDARD_ERRORS * (p * (1 - p) / DRAWS) ** 0.5


def _share(got: float | None, events: Array) -> marks.Mark:
    # For a rare event the standard error is no guide, and the exact tolerance takes over.
    return marks.near(got, events.mean(), max(_chance_error(events.mean()), PROBABILITY))


def sampled(problem: Problem, rows: Rows, population: Population, draws: Array) -> Marks:
    sign, axis, base = _sign(problem), population.axis, _baseline(problem)
    winners, best = (sign * draws).argmax(0), axis.x(sign * (sign * draws).max(0))
    for i, row in enumerate(rows):
        name, values = row["group"], axis.x(draws[i])
        yield f"{name}.prob_best", _share(row["prob_best"], winners == i)
        losses = sign * (best - values)
        error = STANDARD_ERRORS * losses.std() / DRAWS**0.5
        tolerance = max(error, FIGURE * np.hypot(values.std(), best.std()))
        yield f"{name}.expected_loss", marks.near(row["expected_loss"], losses.mean(), tolerance)
        if i == base:
            yield from _own_lift(row, problem)
        elif base is not None:
            lifts = np.sort(population.lift(draws[i], draws[base]))
            tolerance = _lift_tolerance(population, lifts)

            def cdf(x: Array, lifts: Array = lifts) -> Array:
                return np.searchsorted(lifts, x) / len(lifts)

            for key, p in _lift_levels(problem).items():
                yield f"{name}.{key}", marks.quantile(row[key], cdf, p, tolerance, _chance_error(p))
            beats = sign * draws[i] > sign * draws[base]
            yield f"{name}.prob_beats_baseline", _share(row["prob_beats_baseline"], beats)
