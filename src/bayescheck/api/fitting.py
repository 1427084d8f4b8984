"""`fit`: estimate a family's parameters, under one prior or several."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, Literal, TypedDict, Unpack, overload

from bayescheck.analysis.pipeline import NoReferenceError
from bayescheck.analysis.references.summaries import Interval
from bayescheck.analysis.settings import Settings
from bayescheck.analysis.weighed_routes import routes_to
from bayescheck.api import preview
from bayescheck.inputs import observations
from bayescheck.inputs.arguments import (
    Exclusions,
    Given,
    entry_point,
    paths_of,
    present,
    seed_of,
)
from bayescheck.inputs.families import observed_family
from bayescheck.inputs.hypotheses import null_of, ropes_of
from bayescheck.models.errors import InputError
from bayescheck.models.families.model import FamilyModel
from bayescheck.models.families.registry import make_family
from bayescheck.models.null import Null
from bayescheck.models.priors.objects import PriorLike, prior_text
from bayescheck.reading import LONE, ReadOptions
from bayescheck.results.fit import FitResult
from bayescheck.results.regression import RegressionResult
from bayescheck.results.sensitivity import SensitivityResult


class FitOptions(TypedDict, total=False):
    """For type checkers: the arguments of `fit` that have no bearing on its result's type."""

    values: Given
    successes: Given
    trials: Given
    exposure: Given
    censored: Given
    sigma: float | None
    mu: float | None
    shape: float | None
    size: float | None
    nu: float | None
    minimum: float | None
    categories: Sequence[Any] | str | None
    by: str | None
    interval: float
    hdi: bool
    null: float | str | Mapping[str, float] | None
    rope: Sequence[float] | str | Mapping[str, Sequence[float]] | None
    check: bool
    seed: int | None
    missing: Literal["zero", "drop"] | None
    encoding: str | None
    decimal: Literal[".", ","] | None
    sheet: str | None
    header: bool
    keep_totals: bool
    exclude: Exclusions


@overload
def fit(
    family: str,
    data: Any = None,
    *,
    formula: str | None = None,
    prior: list[Any] | tuple[Any, ...],
    **options: Unpack[FitOptions],
) -> SensitivityResult: ...
@overload
def fit(
    family: str, data: Any, *, formula: str, prior: PriorLike = None, **options: Unpack[FitOptions]
) -> RegressionResult: ...
@overload
def fit(
    family: str,
    data: Any = None,
    *,
    formula: str | None = None,
    prior: PriorLike = None,
    **options: Unpack[FitOptions],
) -> FitResult: ...
@entry_point
def fit(
    family: str,
    data: Any = None,
    *,
    formula: str | None = None,
    values: Given = None,
    successes: Given = None,
    trials: Given = None,
    exposure: Given = None,
    censored: Given = None,
    prior: PriorLike | list[PriorLike] = None,
    sigma: float | None = None,
    mu: float | None = None,
    shape: float | None = None,
    size: float | None = None,
    nu: float | None = None,
    minimum: float | None = None,
    categories: Sequence[Any] | str | None = None,
    by: str | None = None,
    interval: float = 0.95,
    hdi: bool = False,
    null: float | str | Mapping[str, float] | None = None,
    rope: Sequence[float] | str | Mapping[str, Sequence[float]] | None = None,
    check: bool = True,
    seed: int | None = None,
    missing: Literal["zero", "drop"] | None = None,
    encoding: str | None = None,
    decimal: Literal[".", ","] | None = None,
    sheet: str | None = None,
    header: bool = False,
    keep_totals: bool = False,
    exclude: Exclusions = None,
) -> FitResult | SensitivityResult:
    """Estimate a family's parameters, and check the answer by independent routes.

    Args:
        family: `bernoulli`, `binomial`, `geometric`, `negative-binomial`, `poisson`,
            `exponential`, `gamma`, `weibull`, `uniform`, `pareto`, `normal`, `lognormal`,
            `student-t`, `mvnormal`, `categorical` or `multinomial`.
        data: A path, a list of paths, or a data frame. With it, `values`, `successes`, `trials`,
            `exposure` and `censored` name its columns; without it, they are the numbers.
        formula: A regression on the table's columns, such as `"y ~ x + log(z) + group"`.
        prior: Text such as `"Beta(2, 2)"`, a `pm.X.dist(...)`, a PreliZ distribution, or a
            mapping from parameter names to those. A list of priors fits each and compares them.
        sigma, mu, shape, size, nu, minimum: Constants that are known, and so not estimated.
        categories, by: The categories in the prior's order, and the column that labels counts.
        interval, hdi: The interval's mass, and whether it is of highest density.
        null: A value of the first parameter, or `{name: value}`, for which to give a Bayes factor.
        rope: `(low, high)` for every parameter, or `{name: (low, high)}`, to give its probability.
        check: If false, only the reference answer is computed.
        seed: The same seed gives the same result.
        missing: What a blank count means, where that is ambiguous.
        encoding, decimal, sheet: A file's encoding, decimal mark and worksheet, if not detected.
        header: The file has a header, even if it looks like data.
        keep_totals: Read rows that look like totals as data.
        exclude: Rows to leave out, as `"Team=TOT"` or `{"Team": ["TOT"]}`.

    Returns:
        A `FitResult`, which with a formula is a `RegressionResult`; or a
        `SensitivityResult` for a list of priors.
    """
    source, roles = observations.sort_out(
        data,
        present(
            values=values, successes=successes, trials=trials, exposure=exposure, censored=censored
        ),
    )
    options = ReadOptions(missing, encoding, decimal, sheet, header, keep_totals, exclude)
    settings = Settings(Interval(interval, hdi), seed_of(seed), check)
    texts = [prior_text(one) for one in (prior if isinstance(prior, list | tuple) else [prior])]
    if not texts:
        raise InputError("The list of priors is empty.")
    constants = present(sigma=sigma, mu=mu, shape=shape, size=size, nu=nu, minimum=minimum)
    named: dict[str, Any] = {"family": family, "columns": roles if source is not None else None}
    kind = FitResult
    if formula is None:
        chosen, observed, caveats = observed_family(
            family, constants, source, roles, options, texts[0], categories, by
        )
    else:
        from bayescheck.inputs.regression import observed_regression

        roles = {} if roles.get("values") is LONE else roles
        response = make_family(family, categories=categories, **constants)
        chosen, observed, caveats = observed_regression(
            response, formula, source, roles | present(by=by), options
        )
        kind = RegressionResult
        named |= {
            "columns": roles,
            "formula": formula,
            "levels": chosen.design.levels,
            "baselines": chosen.design.baselines,
        }
    # After the data: some priors need SciPy, and a refusal of the data should not wait for it.
    models = [
        FamilyModel(chosen, chosen.prior(text, observed.statistics), observed) for text in texts
    ]
    settings = replace(settings, ropes=ropes_of(rope, chosen.space))
    if (tested := null_of(null, chosen.space)) is not None:
        for model in models:
            tested.vet(model)
    # Vetting refuses what no route could answer, so it comes first.
    warned = [[*caveats, *model.vetted()] for model in models]
    ways = [routes_to(model, settings.seed, settings.interval.tails[0]) for model in models]

    def result(settings: Settings, null: Null | None) -> FitResult | SensitivityResult:
        fits = [
            replace(kind.of(routes, settings, own, named, null), sources=paths_of(source))
            for routes, own in zip(ways, warned, strict=True)
        ]
        return SensitivityResult.of(fits) if isinstance(prior, list | tuple) else fits[0]

    if check:
        with suppress(NoReferenceError):  # A Bayes factor needs PyMC, so it comes with the verdict.
            preview.offer(lambda: result(replace(settings, check=False), None))
    return result(settings, tested)
