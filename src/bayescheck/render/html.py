"""A page as HTML: a fragment for a notebook, or a report that needs nothing but itself."""

import base64
from collections.abc import Mapping
from functools import cache

import jinja2

from bayescheck.render.page import Page, Record

_CAPTIONS = {
    "posterior": "The posterior density. Any histogram is of the draws.",
    "ecdf": "The draws' ECDF minus the posterior's CDF. It should stay in the 95% band.",
    "pairs": "Where the funnel or the divergences are.",
    "energy": "If the changes in energy are much narrower than its range, NUTS explores slowly.",
    "contours": "The joint posterior, with the draws.",
    "coefficients": "Each coefficient's median and interval, on an axis of its own.",
    "fitted": "The fitted value and its interval, against the data.",
    "counterexample": "A claim against the truth, in a case where it fails.",
    "chains": "Each chain's trace, and its share of the pooled ranks. Ranks should be level.",
    "predictive": "The data against replicates simulated from the fit. They should overlap.",
    "sensitivity": "The posterior under each prior.",
    "calibration": "How far the true values' ranks are from uniform. They should stay in the band.",
    "lifts": "Each group's lift over the baseline. An interval that crosses 0 may be no gain.",
    "top": "The leading groups, with their intervals.",
    "shrinkage": "Groups with little data are pulled furthest towards the population.",
    "population": "The prior over the raw values, which also carry sampling noise.",
}
_OF_SEVERAL = (
    "Each parameter's marginal posterior. A profile likelihood is maximised over the other "
    "parameters, and the posterior integrated over them, so their shapes may differ."
)


def fragment(page: Page) -> str:
    return _templates().get_template("result.html").render(page=page, figures=[], is_report=False)


def report(page: Page, record: Record, images: Mapping[str, bytes]) -> str:
    figures = [
        (_caption(name, record), base64.b64encode(image).decode()) for name, image in images.items()
    ]
    return (
        _templates()
        .get_template("report.html")
        .render(page=page, figures=figures, versions=record["versions"], is_report=True)
    )


def _caption(name: str, record: Record) -> str:
    if record["command"] == "examples":
        return f"The {name} example."
    if name == "posterior" and record["command"] == "fit" and len(record["parameters"]) > 1:
        return _OF_SEVERAL
    return _CAPTIONS.get(name.partition("-")[0], name)


@cache
def _templates() -> jinja2.Environment:
    loader = jinja2.PackageLoader("bayescheck.render", ".")
    return jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True)
