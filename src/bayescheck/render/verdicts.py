"""A record's verdict and checks, in words."""

import re

from bayescheck.analysis.printed import PREMISES
from bayescheck.models.errors import listed
from bayescheck.render.page import Record

_REASONS = {
    "agree": "Every figure was confirmed by an independent route.",
    "consistent": "No check failed, but not every figure could be confirmed exactly.",
    "unchecked": "No check was run on these figures.",
}
_CONSISTENT = {
    "diagnose": "No diagnostic shows a problem, though none can prove that chains have converged.",
    "check_draws": "The draws match the posterior, to within Monte Carlo error.",
    "calibrate": "The true values rank uniformly among the draws, as they should.",
}
_OF_ALL_PARAMETERS = {*PREMISES, "posterior", "claim", "modes", "mode_masses"}


def reason(record: Record) -> str:
    """The line of verdict. It counts the failures, which are shown in full beside it."""
    verdict = record["verdict"]
    if verdict == "agree" and record["format_version"] == 1:
        return "Every check passed."  # its checks do not say which figures they cover
    if verdict == "consistent" and record.get("approximation"):
        return "The approximation was measured, which is not to say it is good."
    if verdict == "consistent":
        return _CONSISTENT.get(record["command"], _REASONS[verdict])
    if verdict in _REASONS:
        return _REASONS[verdict]
    run = [check for check in checks(record) if check["verdict"] != "unchecked"]
    names = [check["name"] for check in run if check["verdict"] == verdict]
    outcome = "failed" if verdict == "disagree" else "left a doubt"
    return f"{len(names)} of {len(run)} checks {outcome}: {listed(names)}."


def checks(record: Record) -> list[Record]:
    """Under several priors, they are those of each fit."""
    if record["command"] == "sensitivity":
        return [
            check | {"name": f"{check['name']} under prior {i}"}
            for i, fit in enumerate(record["fits"], 1)
            for check in checks(fit)
        ]
    variables = [name.partition("[")[0] for name in record.get("parameters", ())]
    return [_naming(check, list(dict.fromkeys(variables))) for check in record["checks"]]


def _naming(check: Record, variables: list[str]) -> Record:
    """A failure that names no parameter is given those that it puts in doubt."""
    if check["verdict"] not in ("disagree", "inconclusive"):
        return check
    covers = check.get("covers", ())
    owners = {figure.partition("[")[2].removesuffix("]").partition("[")[0] for figure in covers}
    names = [x for x in variables if x in owners or not _OF_ALL_PARAMETERS.isdisjoint(covers)]
    # These two are English as well.
    telling = [name for name in names if name not in ("a", "mean")]
    if not names or any(re.search(rf"\b{re.escape(x)}(?!\w)", check["detail"]) for x in telling):
        return check
    return check | {"detail": f"{listed(names)}: {check['detail']}"}
