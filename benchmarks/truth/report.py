"""Hold every figure of seeded random problems to an independent oracle."""

import argparse
import os
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial

from timing import heading, row
from truth.scoring import Score, score_seed

COLUMNS = [
    *("problems", "agree", "consistent", "inconclusive", "disagree", "refused", "crashes"),
    *("figures scored", "withheld", "unsure", "wrong with agree", "wrong with a lower verdict"),
]
TITLES = {"unsure": "oracle unsure", "wrong with agree": "wrong with `agree`"}
FAILURES = ("wrong with agree", "false disagree", "crashes", "oracle failures")
RANKINGS = "hierarchical rankings, apart"


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python benchmarks/truth", description=__doc__)
    parser.add_argument("count", nargs="?", type=int, default=2000)
    parser.add_argument("--seeds", type=lambda text: [int(seed) for seed in text.split(",")])
    parser.add_argument("--start", type=int, default=0, help="the first seed")
    parser.add_argument("--workers", type=int, default=os.cpu_count())
    parser.add_argument("--no-check", action="store_true", help="figures only, with no verdicts")
    parser.add_argument(
        "--verbose", action="store_true", help="list withheld, unsure and inconclusive"
    )
    return parser.parse_args()


def _scores(seeds: Sequence[int], options: argparse.Namespace) -> Iterator[Score]:
    score = partial(score_seed, check=not options.no_check, verbose=options.verbose)
    if options.workers == 1:
        yield from map(score, seeds)
        return
    with ProcessPoolExecutor(options.workers) as pool:
        yield from pool.map(score, seeds)


def _table(title: str, scores: list[Score]) -> None:
    kinds: dict[str, Counter[str]] = defaultdict(Counter)
    for score in sorted(scores, key=lambda score: score.kind):
        kinds[score.kind].update(score.counts)
    kinds["all"] = sum(kinds.values(), Counter())
    kinds[RANKINGS] = sum((score.sampled for score in scores), Counter())
    heading(title, "kind", *(TITLES.get(column, column) for column in COLUMNS))
    for kind, counts in kinds.items():
        row(kind, *(f"{counts[column]:,}" for column in COLUMNS))


def main() -> int:
    options, scores = _options(), []
    seeds = options.seeds or range(options.start, options.start + options.count)
    for score in _scores(seeds, options):
        scores.append(score)
        for note in score.notes:
            print(note, file=sys.stderr, flush=True)
    _table("Ordinary problems", [score for score in scores if not score.hard])
    _table("Hard problems", [score for score in scores if score.hard])
    total = sum((score.counts + score.sampled for score in scores), Counter())
    product, oracle = total["product seconds"], total["oracle seconds"]
    print(f"\nProcessor time: {product:.0f} s in the product, {oracle:.0f} s in the oracle.")
    return int(any(total[failure] for failure in FAILURES))
