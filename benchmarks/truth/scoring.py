"""Run the product on one seed's problem, and count how its figures fare."""

import time
from collections import Counter
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

import bayescheck as bc
from truth.chance import Chance
from truth.draw_fits import draw_fit
from truth.draw_tables import draw_table
from truth.fit_oracle import mark_fit
from truth.law import RESOLUTIONS
from truth.marks import Mark, outcome
from truth.problem import Problem
from truth.table_oracle import SAMPLED, mark_table

TABLES = 0.25  # of the problems


@dataclass
class Score:
    kind: str
    hard: bool
    counts: Counter[str] = field(default_factory=Counter)
    sampled: Counter[str] = field(default_factory=Counter)  # a hierarchy's ranking
    notes: list[str] = field(default_factory=list)


def draw(seed: int) -> tuple[Problem, bool]:
    """The problem, and whether it is a hard one."""
    chance = Chance(seed)
    problem = draw_table(chance) if chance.odds(TABLES) else draw_fit(chance)
    return replace(problem, call=problem.call | {"seed": seed}), chance.hard


def run(problem: Problem, check: bool) -> dict[str, Any]:
    data = [pd.DataFrame(problem.table)] if problem.table else []
    return getattr(bc, problem.function)(*data, **problem.call, check=check).to_dict()


def judge(problem: Problem, record: dict[str, Any]) -> dict[str, tuple[str, Mark]]:
    """Each figure's outcome, and its mark at the finer resolution."""
    mark = mark_table if problem.table else mark_fit
    with np.errstate(all="ignore"):
        coarse, fine = (dict(mark(problem, record, at)) for at in RESOLUTIONS)
        outcomes = {name: outcome(coarse[name], fine[name]) for name in coarse if name in fine}
    return {name: (result, fine[name]) for name, result in outcomes.items() if result}


def _count(score: Score, figures: dict[str, tuple[str, Mark]], verdict: str, verbose: bool) -> None:
    for name, (result, mark) in figures.items():
        counts = score.sampled if name.startswith(SAMPLED) else score.counts
        lower = "agree" if verdict == "agree" else "a lower verdict"
        counts[f"wrong with {lower}" if result == "wrong" else result] += 1
        counts["figures scored"] += result in ("right", "wrong")
        if result == "wrong" or (verbose and result != "right"):
            size = f"{mark.error:.3g} tolerances"
            score.notes.append(
                f"{result} ({verdict}): {name} is {mark.got}, truth {mark.truth}, {size}"
            )
    if score.sampled:
        score.sampled.update(["problems", verdict])
    if verbose and verdict == "inconclusive":
        score.notes.append("inconclusive")
    if verdict == "disagree":
        false = all(result != "wrong" for result, _ in figures.values())
        score.counts["false disagree"] += false
        score.notes.append("disagree, with no wrong figure" if false else "disagree")


def score_seed(seed: int, check: bool = True, verbose: bool = False) -> Score:
    problem, hard = draw(seed)
    score, start = Score(problem.kind, hard, Counter(["problems"])), time.process_time()
    try:
        record = run(problem, check)
    except Exception as error:
        refused = isinstance(error, bc.InputError)
        score.counts["refused" if refused else "crashes"] += 1
        score.notes.append(f"{'refused' if refused else 'crash'}: {error!r}")
    else:
        score.counts[record["verdict"]] += 1
        solved = time.process_time()
        try:
            _count(score, judge(problem, record), record["verdict"], verbose)
        except Exception as error:  # one problem must not end a long run, nor pass unseen
            score.counts.update(["unsure", "oracle failures"])
            score.notes.append(f"oracle failure: {error!r}")
        score.counts["product seconds"] += solved - start
        score.counts["oracle seconds"] += time.process_time() - solved
    score.notes = [f"seed {seed}: {note}: {problem}" for note in score.notes]
    return score
