"""`fit`: estimate a family's parameters, under one prior or several."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from bayescheck.analysis import fit as routes
from bayescheck.analysis.criticism.conflict import conflicts
from bayescheck.analysis.problem import Problem
from bayescheck.analysis.references.summaries import Interval
from bayescheck.api import observations
from bayescheck.api.arguments import Data, items_of, layout_for, path_of, present, quietly, seed_of
from bayescheck.api.observations import Counts, Observed
from bayescheck.models.columns import Columns, Kind
from bayescheck.models.errors import InputError
from bayescheck.models.families.categorical import Categorical, Multinomial
from bayescheck.models.families.family import Family
from bayescheck.models.families.registry import classes_of, make_family
from bayescheck.models.priors.joint import Dirichlet, JointPrior
from bayescheck.models.priors.objects import PriorLike, prior_text
from bayescheck.models.priors.text import PriorText, category_count
from bayescheck.reading import ReadOptions
from bayescheck.results.fit import FitResult
from bayescheck.results.sensitivity import SensitivityResult


@quietly
def fit(
    family: str,
    data: Any = None,
    *,
    values: Data = None,
    successes: Data = None,
    trials: Data = None,
    exposure: Data = None,
    prior: PriorLike | list[PriorLike] = None,
    sigma: float | None = None,
    mu: float | None = None,
    shape: float | None = None,
    size: float | None = None,
    categories: Sequence[Any] | str | None = None,
    by: str | None = None,
    interval: float = 0.95,
    hdi: bool = False,
    check: bool = True,
    seed: int | None = None,
    missing: Literal["zero", "drop"] | None = None,
    **reading: Any,
) -> Any:
    """Estimate a family's parameters, and check the answer by independent routes.

    Args:
        family: `bernoulli`, `binomial`, `geometric`, `negative-binomial`, `poisson`,
            `exponential`, `gamma`, `normal`, `lognormal`, `categorical` or `multinomial`.
        data: A path, or a pandas or Dask DataFrame. With it, `values`, `successes`, `trials`
            and `exposure` name its columns; without it, they are the numbers.
        prior: Text such as `"Beta(2, 2)"`, a `pm.X.dist(...)`, a PreliZ distribution, or a
            mapping from parameter names to those. A list of priors fits each and compares them.
        sigma, mu, shape, size: Constants that are known, and so not estimated.
        categories, by: The categories in the prior's order, and the column that labels counts.
        interval, hdi: The interval's mass, and whether it is of highest density.
        check: If false, only the reference answer is computed.
        missing: What a blank count means, where that is ambiguous.
        reading: `encoding`, `decimal`, `sheet` and `keep_totals`, for files.

    Returns:
        A `FitResult`, or a `SensitivityResult` for a list of priors.
    """
    source, roles = observations.sort_out(
        data, present(values=values, successes=successes, trials=trials, exposure=exposure)
    )
    options, which, seed = ReadOptions(missing, **reading), Interval(interval, hdi), seed_of(seed)
    texts = [prior_text(one) for one in (prior if isinstance(prior, list | tuple) else [prior])]
    if not texts:
        raise InputError("The list of priors is empty.")
    constants = present(sigma=sigma, mu=mu, shape=shape, size=size)
    if issubclass(kind := classes_of(family)[0], Categorical):
        counts, caveats = _counts(kind, source, roles, by, options)
        labels = _categories(counts, categories, "" if kind is Multinomial else texts[0])
        model = make_family(family, categories=labels, **constants)
        observed = Observed.of(model, {"values": observations.in_order(counts, labels)}, caveats)
    else:
        if by is not None:
            raise InputError(
                "--by labels a multinomial's counts. For a rate per group, use smooth."
            )
        model = make_family(family, categories=categories, **constants)
        observed = observations.observe(model, source, roles, options)
    # After the data: some priors need PyMC, and a refusal of the data should not wait for it.
    priors = [bind(model, text) for text in texts]
    named = {"family": family, "columns": roles if source is not None else None}
    fits = [
        replace(
            solve(Problem(model, one, observed.stats), observed, which, seed, check, named),
            source=path_of(source),
        )
        for one in priors
    ]
    return SensitivityResult.of(fits) if isinstance(prior, list | tuple) else fits[0]


def solve(
    problem: Problem,
    observed: Observed,
    interval: Interval,
    seed: int,
    check: bool,
    named: dict[str, Any],
) -> FitResult:
    if check:
        estimate = routes.checked(problem, observed.witness, interval, seed, observed.rows)
        caveats = [*observed.caveats, *conflicts(problem)]
    else:
        estimate, caveats = routes.unchecked(problem, interval), list(observed.caveats)
    return FitResult.of(problem, estimate, observed.rows, interval, seed, caveats, named)


def bind(family: Family, text: str) -> JointPrior:
    prior = PriorText(text, family.domains, family.default_priors).bind({})
    if isinstance(prior, Dirichlet) and not isinstance(family, Categorical):
        raise InputError("A Dirichlet prior is for the categorical and multinomial families.")
    if isinstance(prior, Dirichlet) and prior.size == 1:  # one number serves every category
        count = len(family.parameter_names)
        return Dirichlet(np.repeat(prior.a, count), count)
    return prior


@quietly
def update(earlier: FitResult, data: Any, seed: int | None, arguments: dict[str, Any]) -> FitResult:
    """See `FitResult.update`."""
    family, inputs = earlier.problem.family, earlier.record["inputs"]
    roles = {
        role: arguments.pop(role, None) for role in ("values", "successes", "trials", "exposure")
    }
    source, roles = observations.sort_out(data, present(**roles))
    by, options = arguments.pop("by", None), ReadOptions(**arguments)
    if isinstance(family, Categorical):
        counts, caveats = _counts(type(family), source, roles, by, options)
        total = earlier.problem.stats.total + observations.in_order(counts, family.categories)
        observed = Observed.of(family, {"values": total}, caveats)
    else:
        new = observations.observe(family, source, roles, options)
        rows = (
            _joined(family, earlier.observations, new.rows)
            if earlier.observations and new.rows
            else None
        )
        witness = routes.witness_of(rows) if rows else new.witness
        observed = Observed(earlier.problem.stats + new.stats, witness, rows, new.caveats)
    problem, check = earlier.problem.given(observed.stats), earlier.verdict != "unchecked"
    named = {"family": inputs["family"], "columns": None}
    return solve(problem, observed, earlier.interval, seed_of(seed), check, named)


def _joined(family: Family, old: Columns, new: Columns) -> Columns:
    """Batches in different layouts join in the fuller one, where a missing size is 1."""
    roles = list(old) if old.keys() == new.keys() else max(map(list, family.layouts), key=len)

    def column(rows: Columns, role: str) -> Any:
        outcomes = family.outcomes(rows)
        return outcomes if role == roles[0] else rows.get(role, np.ones(len(outcomes)))

    return {role: np.concatenate([column(old, role), column(new, role)]) for role in roles}


def _counts(
    kind: type[Family], source: Any, roles: dict[str, Data], by: str | None, options: ReadOptions
) -> tuple[Counts, Any]:
    layout_for(roles, [{"values": Kind.COUNT}], "This family")
    if kind is Multinomial:
        return observations.read_counts(source, roles["values"], by, options)
    return observations.count_labels(source, roles["values"], options)


def _categories(counts: Counts, given: Sequence[Any] | str | None, prior: str) -> list[str]:
    if given is not None:
        return items_of(given) if isinstance(given, str) else list(map(str, given))
    # As in PyMC, whole-number labels are positions in the prior, whether or not all occur.
    codes = [str(i) for i in range(category_count(prior))]
    return codes if len(codes) > 1 and counts.keys() <= set(codes) else list(map(str, counts))
