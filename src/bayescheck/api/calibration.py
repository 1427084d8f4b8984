"""`calibrate`: simulation-based calibration of a family or of a user's model."""

from collections.abc import Callable
from typing import Any

import numpy as np

from bayescheck.inputs.arguments import entry_point, present, seed_of
from bayescheck.inputs.families import unobserved_family
from bayescheck.models.errors import InputError
from bayescheck.models.families.model import Data, FamilyModel
from bayescheck.models.priors.objects import PriorLike, prior_text
from bayescheck.results.calibration import CalibrationResult


@entry_point
def calibrate(
    model: Any,
    *,
    prior: PriorLike = None,
    n: int = 20,
    simulations: int = 200,
    generator: Any = None,
    sampler: Callable[[dict[str, Any], np.random.Generator], Any] | None = None,
    sigma: float | None = None,
    mu: float | None = None,
    shape: float | None = None,
    size: float | None = None,
    nu: float | None = None,
    minimum: float | None = None,
    seed: int | None = None,
) -> CalibrationResult:
    """Fit data sets simulated from the prior, and test that the true values rank uniformly.

    Args:
        model: A family's name, with a proper `prior` and `n` observations in each data set; or
            a `pm.Model`.
        generator: For a `pm.Model`, the model that the data come from, if not the model itself.
        sampler: Your own, in place of NUTS. It is passed a `pm.Model`'s observations by name and
            a random generator, and returns draws by name, with the warm-up left out.
    """
    seed = seed_of(seed)
    if not (isinstance(simulations, int) and 20 <= simulations <= 100_000):
        raise InputError(f"--simulations is {simulations!r}; it must be from 20 to 100,000.")
    if not 1 <= n <= 1e12 or n % 1:
        raise InputError(f"--n is {n!r}; it must be a whole number from 1 to 1e12.")
    if sampler is not None and (isinstance(model, str) or not callable(sampler)):
        raise InputError("A sampler must be a function of (observed, rng), and needs a pm.Model.")
    rng = np.random.default_rng(seed)
    inputs: dict[str, Any] = {"simulations": simulations}
    like = None
    if isinstance(model, str):
        text, constants = (
            prior_text(prior),
            present(sigma=sigma, mu=mu, shape=shape, size=size, nu=nu, minimum=minimum),
        )
        family = unobserved_family(model, constants, text, None)
        like = FamilyModel(family, family.prior_text(text).bind({}), Data(family.of_size(float(n))))
        if not like.prior.proper:
            raise InputError(
                f"Calibration draws from the prior, and {like.prior} is improper. Give a proper "
                "--prior."
            )
        inputs |= {
            "family": model,
            "prior": str(like.prior),
            "constants": family.constants,
            "n": int(n),
        }
    from bayescheck.analysis.simulation import calibration as sbc  # imports PyMC

    if like is not None:
        runs = sbc.of_family(like, simulations, rng)
    elif sampler is None:
        runs = sbc.of_model(model, generator or model, simulations, rng)
    else:
        runs = sbc.of_sampler(model, generator or model, sampler, simulations, rng)
    found = sbc.calibrate(runs, rng, by_nuts=sampler is None)
    return CalibrationResult.of(
        found.names, found.ranks, found.p_values, found.checks, inputs, seed
    )
