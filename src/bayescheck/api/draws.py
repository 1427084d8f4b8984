"""`check_model`, `check_draws` and `diagnose`: users' own models, and any sampler's draws."""

from dataclasses import replace
from typing import Any

from bayescheck.analysis.claims import draws as given
from bayescheck.analysis.objects import claimed_names, read_claims
from bayescheck.analysis.pipeline import crosscheck
from bayescheck.analysis.settings import Settings
from bayescheck.inputs.arguments import entry_point, paths_of, seed_of
from bayescheck.inputs.draws import open_draws
from bayescheck.results.draws import DrawsResult


@entry_point
def check_model(model: Any, claims: Any = None, *, seed: int | None = None) -> DrawsResult:
    """Check claimed posteriors against a `pm.Model`, which is left unchanged.

    `claims` maps a variable's name, or a tuple of names, to a frozen SciPy distribution, a
    `pm.X.dist(...)`, or a function that returns the log density up to a constant. Claims that
    state the whole posterior can earn `agree`; claims about marginals, `consistent`. With no
    claim, a model of one or two parameters is checked against quadrature.
    """
    from bayescheck.analysis.backend.user_model import read_model  # imports PyMC

    seed, read = seed_of(seed), read_model(model, claimed_names(claims))
    claimed = read_claims(claims, read.outputs, read.space.variables)
    return DrawsResult.of("check_model", crosscheck(read, claimed, Settings(seed=seed)), seed)


@entry_point
def check_draws(draws: Any, claims: Any) -> DrawsResult:
    """Check any sampler's draws against claims given as for `check_model`.

    `draws` are given as for `diagnose`. The best verdict is `consistent`; `detectable_error` is
    the smallest shift, in sds, that would have shown.
    """
    result = DrawsResult.of("check_draws", given.check_draws(open_draws(draws), claims), None)
    return replace(result, sources=paths_of(draws))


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
