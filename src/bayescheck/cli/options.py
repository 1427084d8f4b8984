"""Options that several commands share."""

from pathlib import Path
from typing import Annotated, Any

import typer


def _option(panel: str | None, text: str, *names: str, **settings: Any) -> Any:
    return typer.Option(*names, help=text, rich_help_panel=panel, show_default=False, **settings)


_DATA = "Data: a column of FILE, or else numbers such as 4,6,8"
_KNOWN, _FILE, _OUTPUT = "Known constants", "Reading FILE", "Output"

Family = Annotated[
    str,
    typer.Argument(
        help="bernoulli, binomial, geometric, negative-binomial, poisson, exponential, gamma, "
        "weibull, uniform, pareto, normal, lognormal, student-t, mvnormal, categorical or "
        "multinomial."
    ),
]
_FILES = "CSV, TSV, xlsx, JSON Lines, Parquet or a folder of Parquet; - for standard input."
File = Annotated[list[Path] | None, typer.Argument(help=_FILES, readable=False)]
Table = Annotated[list[Path], typer.Argument(metavar="FILE", help=_FILES, readable=False)]
Prior = Annotated[str | None, _option(None, "In PyMC's names, as in 'Beta(2, 2)'.")]
Pool = Annotated[
    str | None,
    _option(
        None,
        "hierarchical (the default), empirical, or none for independent groups.",
    ),
]
Hyperprior = Annotated[
    str | None, _option(None, "For a hierarchy, as in 'logit_spread ~ HalfNormal(0.3)'.")
]
Population = Annotated[
    str,
    _option(None, "auto (the default) finds its shape; or single, or mixture."),
]
Within = Annotated[
    str | None,
    _option(None, "The column of each group's parent, such as its test.", metavar="COLUMN"),
]
Covariates = Annotated[
    list[str] | None,
    _option(
        None,
        "A column, or a term such as 'log(age)', that shifts the mean; repeat it for several.",
        "--covariate",
        metavar="TERM",
    ),
]
Rows = Annotated[
    str,
    _option(
        None,
        "auto (the default) widens a group whose rows scatter; independent takes them as plain "
        "binomial or Poisson.",
    ),
]
Above = Annotated[
    float | None, _option(None, "Add each group's probability of being above X.", metavar="X")
]
Below = Annotated[
    float | None, _option(None, "Add each group's probability of being below X.", metavar="X")
]
Fdr = Annotated[
    float | None,
    _option(None, "Select groups beyond the threshold, at this false discovery rate.", metavar="Q"),
]
Amounts = Annotated[
    str | None, _option(_DATA, "Alone, one measurement a row. With --exposure, counts.")
]
PriorFrom = Annotated[Path | None, _option(None, "Apply the population saved in this folder.")]
By = Annotated[list[str], _option(None, "A column of group labels; repeat it for several.")]

Values = Annotated[str | None, _option(_DATA, "The observations.")]
Columns = Annotated[
    list[str] | None, _option(_DATA, "The observations. For mvnormal, repeat it for each column.")
]
Successes = Annotated[str | None, _option(_DATA, "Without --trials, each row is one trial.")]
Trials = Annotated[str | None, _option(_DATA, "The trials beside --successes.")]
Exposure = Annotated[str | None, _option(_DATA, "The exposure beside counts in --values.")]
Censored = Annotated[str | None, _option(_DATA, "True where a lifetime is only a lower bound.")]
Errors = Annotated[str | None, _option(_DATA, "The standard errors beside estimates in --values.")]

Sigma = Annotated[float | None, _option(_KNOWN, "The sd of Normal data; estimated if left out.")]
Mu = Annotated[float | None, _option(_KNOWN, "The mean of Normal data; estimated if left out.")]
Shape = Annotated[float | None, _option(_KNOWN, "The shape of Gamma data.")]
Size = Annotated[float | None, _option(_KNOWN, "The successes that end a negative binomial count.")]
Nu = Annotated[float | None, _option(_KNOWN, "The degrees of freedom of Student-t data.")]
Minimum = Annotated[float | None, _option(_KNOWN, "The least that Pareto data can be.")]

Missing = Annotated[str | None, _option(_FILE, "What a blank count means: zero or drop.")]
Encoding = Annotated[str | None, _option(_FILE, "Such as gbk or big5; detected if left out.")]
Decimal = Annotated[str | None, _option(_FILE, "The decimal mark, where a number reads two ways.")]
Sheet = Annotated[str | None, _option(_FILE, "The sheet of a workbook.")]
Header = Annotated[
    bool, _option(_FILE, "There is a header, even if it looks like data.", "--header")
]
KeepTotals = Annotated[
    bool, _option(_FILE, "Read rows that look like totals as data.", "--keep-totals")
]
Exclude = Annotated[
    list[str] | None,
    _option(_FILE, "Leave these rows out; repeat it for several.", metavar="COLUMN=VALUE"),
]

Interval = Annotated[float, _option(_OUTPUT, "The interval's mass; 0.95 if left out.")]
Null = Annotated[
    str | None,
    _option(
        _OUTPUT, "The Bayes factor for a value of the first parameter, or NAME=X.", metavar="X"
    ),
]
Rope = Annotated[
    str | None,
    _option(
        _OUTPUT, "The probability of a range; NAME=LOW,HIGH for one parameter.", metavar="LOW,HIGH"
    ),
]
Check = Annotated[
    bool, _option(_OUTPUT, "Skip the checks, and give the answer at once.", " /--no-check")
]
Seed = Annotated[int | None, _option(_OUTPUT, "Same seed, same result.")]
Verbose = Annotated[bool, _option(_OUTPUT, "List the checks that passed too.", "--verbose", "-v")]
Json = Annotated[bool, _option(_OUTPUT, "Print one JSON object and nothing else.", "--json")]
Out = Annotated[
    Path | None,
    _option(_OUTPUT, "Also save the result, draws, figures and report here.", metavar="DIR"),
]
Figures = Annotated[
    str | None,
    _option(
        _OUTPUT, "The figures that --out saves: png (the default), svg or pdf.", metavar="FORMAT"
    ),
]
Output = Annotated[
    Path | None, _option(_OUTPUT, "Write the table to a .csv or .parquet file.", metavar="FILE")
]
Categories = Annotated[
    str | None, typer.Option(help="Every category, in the prior's order, as in a,b,c.")
]
CountLabels = Annotated[
    str | None, typer.Option(help="The column that labels a multinomial's counts.")
]
