"""`check_model`, `check_draws` and `diagnose`: users' own models, and any sampler's draws."""

from collections.abc import Mapping
from dataclasses import replace
from numbers import Integral
from typing import Any

from bayescheck.analysis.claims import draws as given
from bayescheck.analysis.draws.chains import Effort
from bayescheck.analysis.draws.reading import read_draws
from bayescheck.analysis.objects.claims import claimed_names, read_claims
from bayescheck.analysis.objects.points import named_in, read_points
from bayescheck.analysis.pipeline import crosscheck
from bayescheck.analysis.settings import Settings
from bayescheck.inputs.arguments import entry_point, paths_of, seed_of
from bayescheck.inputs.draws import are_draws, open_draws
from bayescheck.models.errors import InputError
from bayescheck.results.base import Result
from bayescheck.results.draws import DrawsResult
from bayescheck.results.fit import FitResult
from bayescheck.results.marginals import PosteriorResult

_TARGET_ACCEPT = 0.9
"""Above that for a built-in model, since a second run for a few divergences costs far more."""


@entry_point
def check_model(
    model: Any,
    claims: Any = None,
    *,
    map: Mapping[str, Any] | None = None,
    mean: Mapping[str, Any] | None = None,
    sd: Mapping[str, Any] | None = None,
    log_evidence: float | None = None,
    approximate: bool = False,
    draws: int = 1000,
    tune: int = 400,
    target_accept: float = _TARGET_ACCEPT,
    seed: int | None = None,
) -> DrawsResult:
    """Work out a `pm.Model`'s posterior by two routes, and check claims about it.

    The reference is a closed form, quadrature or importance sampling; the other route is NUTS.
    The model is left unchanged.

    Args:
        claims: By a variable's name, or a tuple of names: a frozen SciPy distribution, a
            `pm.X.dist(...)`, a function that returns the log density up to a constant, or a
            function of other variables that returns a distribution. Claims that state the whole
            posterior can earn `agree`; claims about marginals, `consistent`.
        map, mean, sd: Claimed figures, by variable.
        approximate: Measure how far off the claims are, and do not test them.
        draws, tune, target_accept: For the first run of NUTS, in each of four chains.
    """
    from bayescheck.analysis.backend.read_model import read_model  # imports PyMC

    seed, effort = seed_of(seed), _effort(draws, tune, target_accept)
    figures = {"map": map, "mean": mean, "sd": sd}
    read = read_model(model, [*claimed_names(claims), *named_in(**figures)], derived=True)
    claimed = read_claims(claims, read.outputs, read.space.variables, read.typical)
    if approximate and not (claimed and all(claim.draw for claim in claimed)):
        raise InputError("An approximation must be given as distributions that can be drawn from.")
    points = read_points(read.space, read.outputs, log_evidence, **figures)
    settings = Settings(seed=seed, effort=effort, points=points, approximate=approximate)
    return DrawsResult.of("check_model", crosscheck(read, claimed, settings), seed)


@entry_point
def check_draws(draws: Any, claims: Any, *, seed: int | None = None) -> DrawsResult:
    """Hold any sampler's draws to a posterior: each marginal, and their dependence.

    The best verdict is `consistent`; `detectable_error` is the smallest shift, in sds, that would
    have shown.

    Args:
        draws: As for `diagnose`.
        claims: Distributions, as for `check_model`; a `pm.Model`; a result of `fit` or
            `check_model`; or another sampler's draws.
        seed: For a model's reference.
    """
    source, used = open_draws(draws), None
    if hasattr(claims, "free_RVs"):
        from bayescheck.analysis.backend.read_model import read_model  # imports PyMC

        used = seed_of(seed)
        settings = Settings(seed=used, effort=Effort(target_accept=_TARGET_ACCEPT))
        report = crosscheck(read_model(claims, derived=True), settings=settings)
        report = given.against_truth(source, given.Truth.of_report(report))
    elif isinstance(claims, Result):
        report = given.against_truth(source, _truth_of(claims))
    elif are_draws(claims):
        report = given.against_truth(source, given.Truth.of_draws(read_draws(open_draws(claims))))
    else:
        report = given.against_claims(source, claims)
    result = DrawsResult.of("check_draws", report, used)
    return replace(result, sources=paths_of(draws) + paths_of(claims))


@entry_point
def diagnose(draws: Any, *, variables: str | list[str] | None = None) -> DrawsResult:
    """Say whether draws can be trusted, and if not, why and what to do next.

    Args:
        draws: An ArviZ object or its NetCDF file; CmdStan's CSV files; a table with `chain` and
            `draw` columns; a sampler of NumPyro's or emcee's; or an array of chains by draws,
            alone or in a dict.
        variables: The only ones to examine.
    """
    wanted = [variables] if isinstance(variables, str) else variables or None
    result = DrawsResult.of("diagnose", given.diagnose(open_draws(draws), wanted), None)
    return replace(result, sources=paths_of(draws))


def _effort(draws: int, tune: int, target_accept: float) -> Effort:
    for name, count in (("draws", draws), ("tune", tune)):
        if not (isinstance(count, Integral) and 100 <= count <= 1_000_000):
            raise InputError(
                f"{name} is {count!r}; it must be a whole number from 100 to 1,000,000."
            )
    if not (isinstance(target_accept, float) and 0 < target_accept < 1):
        raise InputError(f"target_accept is {target_accept!r}; it must be between 0 and 1.")
    return Effort(int(draws), int(tune), target_accept)


def _truth_of(result: Result) -> given.Truth:
    if not isinstance(result, PosteriorResult):
        raise InputError("Only a result of fit or check_model has a posterior to hold draws to.")
    if isinstance(result, DrawsResult) and result.report and result.report.routes:
        return given.Truth.of_report(result.report)
    methods = (one.reference.method for one in result.parameters.values() if one.reference)
    method: Any = next(methods, "other draws")
    if isinstance(result, FitResult) and result.draws is None:
        return given.Truth(method, result.family_model.space, result.posterior)
    assert result.draws is not None
    return given.Truth.of_result(result.draws, result.posterior, method, result.checks)
