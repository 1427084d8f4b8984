"""`check`: test formulas for a posterior or an estimator."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from bayescheck.analysis.formulas.cases import Sweep
from bayescheck.analysis.formulas.claim import Claim
from bayescheck.analysis.formulas.judge import CASES, judge
from bayescheck.inputs import observations
from bayescheck.inputs.arguments import Given, entry_point, paths_of, present, seed_of
from bayescheck.models import formula
from bayescheck.models.errors import InputError, unknown
from bayescheck.models.families.categorical import Categorical
from bayescheck.models.families.family import AnyFamily
from bayescheck.models.families.measurements import Measurements
from bayescheck.models.families.registry import classes_of, constants_of, make_family
from bayescheck.models.priors.objects import PriorLike, prior_text
from bayescheck.models.priors.text import category_count
from bayescheck.reading import ReadOptions
from bayescheck.results.claims import ClaimsResult


@entry_point
def check(
    family: str,
    data: Any = None,
    *,
    claims: str | Sequence[str],
    prior: PriorLike = None,
    where: str | None = None,
    values: Given = None,
    successes: Given = None,
    trials: Given = None,
    exposure: Given = None,
    sigma: float | None = None,
    mu: float | None = None,
    shape: float | None = None,
    size: float | None = None,
    seed: int | None = None,
    missing: Literal["zero", "drop"] | None = None,
    **reading: Any,
) -> ClaimsResult:
    """Test formulas such as `"mean = (k + a) / (n + a + b)"` over many generated cases.

    Whatever is not given is swept: the data, the known constants, and the free names in the
    prior. `where` limits the cases, as in `"a > 1 and b > 1"`. For a Normal family, sigma counts
    as known unless the prior mentions it. Given and constants are given as for `fit`.
    """
    source, roles = observations.sort_out(
        data, present(values=values, successes=successes, trials=trials, exposure=exposure)
    )
    text, seed = prior_text(prior), seed_of(seed)
    texts = [claims] if isinstance(claims, str) else list(claims)
    if not texts:
        raise InputError("Give at least one --claim, such as 'mean = (k + a) / (n + a + b)'.")
    constants = present(sigma=sigma, mu=mu, shape=shape, size=size)
    swept = _to_sweep(family, text, constants)
    if issubclass(classes_of(family)[0], Categorical):
        constants["categories"] = list(range(1, (category_count(text) or 3) + 1))
    model = make_family(family, **constants, **dict.fromkeys(swept, 1.0))
    sweep = Sweep(
        model,
        swept,
        model.prior_text(text),
        formula.parse_tree(where) if where else None,
        None,
    )
    if sweep.where and (strangers := formula.free_names(sweep.where) - set(sweep.symbols)):
        raise unknown("name in --where:", min(strangers), sweep.symbols)
    parsed = [Claim.parse(claim, model, sweep.symbols) for claim in texts]
    caveats: Any = ()
    if roles or source is not None:
        read, caveats = observations.observe(model, source, roles, ReadOptions(missing, **reading))
        sweep = replace(sweep, stats=read.statistics)
    cases = sweep.cases(CASES, np.random.default_rng(seed))
    inputs = {
        "family": family,
        "prior": text or str(cases[0].model.prior),
        "where": where,
        "constants": constants,
    }
    result = ClaimsResult.of(
        [judge(claim, sweep, cases) for claim in parsed], inputs, seed, caveats
    )
    return replace(result, sources=paths_of(source))


def _to_sweep(family: str, prior: str, given: dict[str, Any]) -> tuple[str, ...]:
    kind: type[AnyFamily] = classes_of(family)[0]
    if not issubclass(kind, Measurements):
        return tuple(name for name in constants_of(kind) if name not in {*given, "categories"})
    if given:
        return ()
    text = kind().prior_text(prior)
    if text.joint or len(text.given) != 1:
        return ()
    return ("sigma",) if text.given == ("mu",) else ("mu",)
