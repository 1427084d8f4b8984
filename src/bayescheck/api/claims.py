"""`check`: test formulas for a posterior or an estimator."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal

from bayescheck.analysis.formulas.cases import variables
from bayescheck.analysis.formulas.judge import judge_all
from bayescheck.analysis.formulas.notation import Parts, readings
from bayescheck.analysis.formulas.steering import Condition
from bayescheck.analysis.formulas.steps import Steps
from bayescheck.analysis.formulas.sweep import OF_NEW_DATA, Sweep
from bayescheck.inputs import observations
from bayescheck.inputs.arguments import Exclusions, Given, entry_point, paths_of, present, seed_of
from bayescheck.inputs.families import Categories, observed_family, unobserved_family
from bayescheck.models import formula
from bayescheck.models.errors import Caveat, InputError
from bayescheck.models.families.categorical import Categorical
from bayescheck.models.families.family import AnyFamily
from bayescheck.models.families.measurements import Measurements
from bayescheck.models.families.mvnormal import MvNormal
from bayescheck.models.families.registry import classes_of, constants_of, name_of
from bayescheck.models.priors.objects import PriorLike, prior_text
from bayescheck.reading import ReadOptions
from bayescheck.results.claims import ClaimsResult

_NO_FORMULAS = (
    "A formula names a few numbers that sum up the data, and this model has none such. Test a "
    "claim about it with bc.check_model(bc.fit(...).model, ...)."
)


@entry_point
def check(
    family: str,
    data: Any = None,
    *,
    claims: str | Sequence[str],
    prior: PriorLike = None,
    where: str | None = None,
    let: str | Sequence[str] | Mapping[str, str] | None = None,
    values: Given = None,
    successes: Given = None,
    trials: Given = None,
    exposure: Given = None,
    censored: Given = None,
    sigma: float | None = None,
    mu: float | None = None,
    shape: float | None = None,
    size: float | None = None,
    minimum: float | None = None,
    categories: Categories = None,
    by: str | None = None,
    seed: int | None = None,
    missing: Literal["zero", "drop"] | None = None,
    encoding: str | None = None,
    decimal: Literal[".", ","] | None = None,
    sheet: str | None = None,
    header: bool = False,
    keep_totals: bool = False,
    exclude: Exclusions = None,
) -> ClaimsResult:
    """Test formulas such as `"mean = (k + a) / (n + a + b)"` over many generated cases.

    Whatever is not given is swept: the data, the known constants, and the free names in the
    prior. `where` limits the cases, as in `"a > 1 and b > 1"`, and `let` names steps, as in
    `"lam_n = lam + n"`. For a Normal family, a prior on one parameter alone makes the other known.
    Data and constants are given as for `fit`.
    """
    source, roles = observations.sort_out(
        data,
        present(
            values=values, successes=successes, trials=trials, exposure=exposure, censored=censored
        ),
    )
    text, seed, named_steps = prior_text(prior), seed_of(seed), _texts(let)
    steps, parts = Steps.parse(named_steps), list(map(Parts.of, _texts(claims)))
    if not parts:
        raise InputError("Give at least one --claim, such as 'mean = (k + a) / (n + a + b)'.")
    constants = present(sigma=sigma, mu=mu, shape=shape, size=size, minimum=minimum)
    swept = _to_sweep(family, text, constants, parts, steps)
    stand_ins = constants | dict.fromkeys(swept, 1.0)
    caveats: Sequence[Caveat] = ()
    if roles or source is not None or by is not None:
        if "minimum" in swept:
            raise InputError("With data, give --minimum too.")
        options = ReadOptions(missing, encoding, decimal, sheet, header, keep_totals, exclude)
        chosen, observed, caveats = observed_family(
            family, stand_ins, source, roles, options, text, categories, by
        )
    else:
        chosen, observed = unobserved_family(family, stand_ins, text, categories), None
    if chosen.needs_rows:
        raise InputError(_NO_FORMULAS)
    steps.require_new_names(
        [*chosen.symbols(chosen.of_size(1.0)), *variables(chosen), *OF_NEW_DATA]
    )
    sweep = Sweep(
        chosen,
        swept,
        chosen.prior_text(text, steps.meanings),
        observed,
        is_one_count=name_of(family) == "binomial",
        where=Condition(steps.written_out(formula.parse_tree(where))) if where else None,
    )
    judged = list(judge_all([readings(one, sweep, steps) for one in parts], sweep, seed))
    if isinstance(chosen, Categorical):
        constants["categories"] = chosen.categories
    inputs = {
        "family": family,
        "prior": text or str(sweep.prior.bind({})),
        "where": where,
        "let": named_steps,
        "constants": constants,
    }
    return replace(ClaimsResult.of(judged, inputs, seed, caveats), sources=paths_of(source))


def _texts(given: str | Sequence[str] | Mapping[str, str] | None) -> list[str]:
    if isinstance(given, Mapping):
        return [f"{name} = {meaning}" for name, meaning in given.items()]
    return [given] if isinstance(given, str) else list(given or ())


def _to_sweep(
    family: str, prior: str, given: dict[str, Any], claims: Sequence[Parts], steps: Steps
) -> tuple[str, ...]:
    """The known constants that were not given."""
    kind: type[AnyFamily] = classes_of(family)[0]
    if kind is MvNormal:
        raise InputError(_NO_FORMULAS)
    if not issubclass(kind, Measurements):
        return tuple(name for name in constants_of(kind) if name not in {*given, "categories"})
    if given:
        return ()
    text = kind().prior_text(prior, steps.meanings)
    if text.joint or len(text.given) != 1:
        return ()
    (unknown,), (other,) = text.given, {"mu", "sigma"} - set(text.given)
    return () if any(claim.is_about(other, unknown, steps) for claim in claims) else (other,)
