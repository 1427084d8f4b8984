"""Assertions for users' own test suites."""

from typing import Any

from bayescheck.api.draws import check_draws, check_model
from bayescheck.results.draws import DrawsResult


class PosteriorMismatchError(AssertionError):
    """Its message holds the evidence, and `result` everything else."""

    def __init__(self, result: DrawsResult) -> None:
        super().__init__(f"The claimed posterior did not pass.\n\n{result}")
        self.result = result


def assert_posterior(subject: Any, claims: Any, *, seed: int = 0) -> DrawsResult:
    """Fail unless the claims hold for `subject`, a `pm.Model` or any sampler's draws.

    `inconclusive` fails too: a test must not pass on a check that could not be trusted. The seed
    is fixed so that a suite gives the same outcome on every run.
    """
    __tracebackhide__ = True
    is_model = hasattr(subject, "free_RVs")
    result = (
        check_model(subject, claims, seed=seed)
        if is_model
        else check_draws(subject, claims, seed=seed)
    )
    if result.verdict.exit_status:
        raise PosteriorMismatchError(result)
    return result
