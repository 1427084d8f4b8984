"""A page as HTML: a fragment for a notebook, or a report that needs nothing but itself."""

import base64
from collections.abc import Mapping
from functools import cache

import jinja2

from bayescheck.render.page import Page, Record

_CAPTIONS = {
    "posterior": "Prior, likelihood and posterior, with the NUTS draws under the reference curve.",
    "ecdf": (
        "The draws' distribution function less the reference's. It should stay in the 95% band."
    ),
    "chains": "Each chain's trace, and its share of the pooled ranks. Ranks should be level.",
    "predictive": "The data against replicates simulated from the fit. They should overlap.",
    "sensitivity": "The posterior under each prior.",
    "calibration": "How far the true values' ranks are from uniform. They should stay in the band.",
    "lifts": "Each group's lift over the baseline. An interval that crosses 0 may be no gain.",
    "top": "The leading groups, with their intervals.",
    "shrinkage": "Groups with little data are pulled furthest towards the population.",
    "population": "The prior over the raw values, which also carry sampling noise.",
}


def fragment(page: Page) -> str:
    return _templates().get_template("result.html").render(page=page, figures=[], is_report=False)


def report(page: Page, record: Record, images: Mapping[str, bytes]) -> str:
    figures = [
        (_CAPTIONS.get(name, f"The {name} example."), base64.b64encode(image).decode())
        for name, image in images.items()
    ]
    return (
        _templates()
        .get_template("report.html")
        .render(page=page, figures=figures, versions=record["versions"], is_report=True)
    )


@cache
def _templates() -> jinja2.Environment:
    loader = jinja2.PackageLoader("bayescheck.render", ".")
    return jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True)
