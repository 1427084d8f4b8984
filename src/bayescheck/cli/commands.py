"""The commands. Each hands its options, under the same names, to the function of the same name."""

from dataclasses import fields
from pathlib import Path
from typing import Annotated, Any, NoReturn

import typer

import bayescheck as bc
from bayescheck.cli import options as o
from bayescheck.cli.running import Output, run

app = typer.Typer(
    help="Bayesian parameter estimation that checks its own answers.",
    epilog=(
        "Exit status: 0 agree, consistent or unchecked; 1 disagree; 2 bad input; 3 inconclusive."
    ),
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"bayescheck {version('bayescheck')}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    pass


def _call(name: str, doing: str, arguments: dict[str, Any]) -> NoReturn:
    """`arguments` are a command's own, from `locals()`."""
    given = dict(arguments)
    wanted = Output(**{field.name: given.pop(field.name, None) for field in fields(Output)})
    if "file" in given:
        given["data"] = given.pop("file") or None
    if saved := given.pop("prior_from", None):
        if given["prior"] is not None:
            raise typer.BadParameter("Give --prior or --prior-from, not both.")
        given["prior"] = saved
    source = given.get("data") or given.get("draws")
    run(lambda: getattr(bc, name)(**given), doing, wanted, source)


def _one_or_all(given: list[str] | None) -> str | list[str] | None:
    return given[0] if given and not given[1:] else given or None


@app.command()
def examples(
    name: Annotated[
        str | None, typer.Argument(help="One example; all of them if left out.")
    ] = None,
    seed: o.Seed = None,
    verbose: o.Verbose = False,
    json: o.Json = False,
    out: o.Out = None,
    figures: o.Figures = None,
) -> None:
    """Run the worked examples: the coin, the Normal mean, click-through smoothing and more."""
    _call("examples", "Running the examples", locals())


@app.command()
def fit(
    family: o.Family,
    file: o.File = None,
    formula: Annotated[
        str | None,
        typer.Option(help="A regression on FILE's columns, as in 'y ~ x + log(z) + group'."),
    ] = None,
    prior: Annotated[
        list[str] | None,
        typer.Option(
            help=(
                "In PyMC's names, as in 'Beta(2, 2)'. Repeat it to compare priors; join priors "
                "on two parameters with ';'."
            )
        ),
    ] = None,
    values: o.Columns = None,
    successes: o.Successes = None,
    trials: o.Trials = None,
    exposure: o.Exposure = None,
    censored: o.Censored = None,
    sigma: o.Sigma = None,
    mu: o.Mu = None,
    shape: o.Shape = None,
    size: o.Size = None,
    nu: o.Nu = None,
    minimum: o.Minimum = None,
    categories: o.Categories = None,
    by: o.CountLabels = None,
    missing: o.Missing = None,
    encoding: o.Encoding = None,
    decimal: o.Decimal = None,
    sheet: o.Sheet = None,
    header: o.Header = False,
    keep_totals: o.KeepTotals = False,
    exclude: o.Exclude = None,
    interval: o.Interval = 0.95,
    hdi: Annotated[
        bool,
        typer.Option(
            "--hdi",
            help="The region of highest density, not equal tails.",
            rich_help_panel="Output",
        ),
    ] = False,
    null: o.Null = None,
    rope: o.Rope = None,
    check: o.Check = True,
    seed: o.Seed = None,
    verbose: o.Verbose = False,
    json: o.Json = False,
    out: o.Out = None,
    figures: o.Figures = None,
) -> None:
    """Estimate a family's parameters by closed form or quadrature, find_MAP and NUTS."""
    _call(
        "fit",
        "Fitting and checking",
        locals() | {"prior": _one_or_all(prior), "values": _one_or_all(values)},
    )


@app.command()
def check(
    family: o.Family,
    claims: Annotated[
        list[str],
        typer.Option(
            "--claim", help="As in 'map = (k + a - 1) / (n + a + b - 2)'; repeat it for several."
        ),
    ],
    file: o.File = None,
    prior: Annotated[
        str | None, typer.Option(help="Free names are swept, as in 'Beta(a, b)'.")
    ] = None,
    where: Annotated[
        str | None, typer.Option(help="Limit the cases, as in 'a > 1 and b > 1'.")
    ] = None,
    let: Annotated[
        list[str] | None,
        typer.Option(help="A named step, as in 'lam_n = lam + n'; repeat it for several."),
    ] = None,
    values: o.Values = None,
    successes: o.Successes = None,
    trials: o.Trials = None,
    exposure: o.Exposure = None,
    censored: o.Censored = None,
    sigma: o.Sigma = None,
    mu: o.Mu = None,
    shape: o.Shape = None,
    size: o.Size = None,
    minimum: o.Minimum = None,
    categories: o.Categories = None,
    by: o.CountLabels = None,
    missing: o.Missing = None,
    encoding: o.Encoding = None,
    decimal: o.Decimal = None,
    sheet: o.Sheet = None,
    header: o.Header = False,
    keep_totals: o.KeepTotals = False,
    exclude: o.Exclude = None,
    seed: o.Seed = None,
    verbose: o.Verbose = False,
    json: o.Json = False,
    out: o.Out = None,
    figures: o.Figures = None,
) -> None:
    """Test your own formula for an estimate, posterior or predictive; find a counterexample."""
    _call("check", "Testing the claims", locals())


@app.command()
def smooth(
    file: o.Table,
    by: o.By,
    prior: o.Prior = None,
    prior_from: o.PriorFrom = None,
    pool: o.Pool = None,
    hyperprior: o.Hyperprior = None,
    population: o.Population = "auto",
    within: o.Within = None,
    covariates: o.Covariates = None,
    rows: o.Rows = "auto",
    above: o.Above = None,
    below: o.Below = None,
    fdr: o.Fdr = None,
    successes: o.Successes = None,
    trials: o.Trials = None,
    values: o.Amounts = None,
    exposure: o.Exposure = None,
    errors: o.Errors = None,
    missing: o.Missing = None,
    encoding: o.Encoding = None,
    decimal: o.Decimal = None,
    sheet: o.Sheet = None,
    header: o.Header = False,
    keep_totals: o.KeepTotals = False,
    exclude: o.Exclude = None,
    interval: o.Interval = 0.95,
    check: o.Check = True,
    seed: o.Seed = None,
    verbose: o.Verbose = False,
    json: o.Json = False,
    out: o.Out = None,
    figures: o.Figures = None,
    output: o.Output = None,
) -> None:
    """Estimate a rate for each of many groups, with a prior learnt from them all."""
    _call("smooth", "Smoothing and checking", locals())


@app.command()
def compare(
    file: o.Table,
    by: o.By,
    baseline: Annotated[
        str | None, typer.Option(help="The group that lifts are measured from.")
    ] = None,
    best: Annotated[
        str, typer.Option(help="Whether the highest or the lowest is best.")
    ] = "highest",
    prior: o.Prior = None,
    prior_from: o.PriorFrom = None,
    pool: o.Pool = None,
    hyperprior: o.Hyperprior = None,
    population: o.Population = "auto",
    within: o.Within = None,
    covariates: o.Covariates = None,
    rows: o.Rows = "auto",
    above: o.Above = None,
    below: o.Below = None,
    fdr: o.Fdr = None,
    successes: o.Successes = None,
    trials: o.Trials = None,
    values: o.Amounts = None,
    exposure: o.Exposure = None,
    errors: o.Errors = None,
    missing: o.Missing = None,
    encoding: o.Encoding = None,
    decimal: o.Decimal = None,
    sheet: o.Sheet = None,
    header: o.Header = False,
    keep_totals: o.KeepTotals = False,
    exclude: o.Exclude = None,
    interval: o.Interval = 0.95,
    check: o.Check = True,
    seed: o.Seed = None,
    verbose: o.Verbose = False,
    json: o.Json = False,
    out: o.Out = None,
    figures: o.Figures = None,
    output: o.Output = None,
) -> None:
    """Say which group to choose, what it gains and at what risk."""
    _call("compare", "Comparing and checking", locals())


@app.command()
def diagnose(
    draws: Annotated[
        list[Path],
        typer.Argument(
            help="ArviZ's NetCDF, CmdStan's CSV files, or tables with chain and draw columns.",
            readable=False,
        ),
    ],
    variables: Annotated[
        list[str] | None,
        typer.Option("--variable", help="Examine only this; repeat it for several."),
    ] = None,
    seed: Annotated[int | None, typer.Option(hidden=True)] = None,  # nothing here is random
    verbose: o.Verbose = False,
    json: o.Json = False,
    out: o.Out = None,
    figures: o.Figures = None,
) -> None:
    """Say whether draws can be trusted, why, and what to do next."""
    del seed
    _call("diagnose", "Diagnosing", locals())


@app.command()
def calibrate(
    model: Annotated[str, typer.Argument(metavar="FAMILY", help="A family, as for fit.")],
    prior: o.Prior = None,
    n: Annotated[int, typer.Option("--n", help="Observations in each simulated data set.")] = 20,
    simulations: Annotated[int, typer.Option(help="How many data sets.")] = 200,
    sigma: o.Sigma = None,
    mu: o.Mu = None,
    shape: o.Shape = None,
    size: o.Size = None,
    nu: o.Nu = None,
    minimum: o.Minimum = None,
    seed: o.Seed = None,
    verbose: o.Verbose = False,
    json: o.Json = False,
    out: o.Out = None,
    figures: o.Figures = None,
) -> None:
    """Fit data simulated from the prior, and test that the true values rank uniformly."""
    _call("calibrate", "Simulating and fitting", locals())
