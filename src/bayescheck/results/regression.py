"""The result of `fit` with a formula."""

from collections.abc import Mapping
from numbers import Real
from typing import TYPE_CHECKING, Any, Literal, NoReturn

import numpy as np

from bayescheck.analysis.references.summaries import Interval
from bayescheck.analysis.simulation.prediction import predictions
from bayescheck.inputs.arguments import Exclusions, entry_point, present
from bayescheck.inputs.observations import as_table
from bayescheck.models.columns import Array, Columns, Kind, validate
from bayescheck.models.errors import InputError
from bayescheck.models.families.model import subsample_of
from bayescheck.models.regression.design import Design
from bayescheck.models.regression.registry import regression_for
from bayescheck.models.regression.regression import Regression
from bayescheck.models.regression.syntax import Formula
from bayescheck.reading import ReadOptions
from bayescheck.results.fit import FitResult

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure


class RegressionResult(FitResult):
    @entry_point
    def predict(
        self,
        data: Any,
        *,
        trials: str | float | None = None,
        exposure: str | float | None = None,
        interval: float | None = None,
        missing: Literal["zero", "drop"] | None = None,
        encoding: str | None = None,
        decimal: Literal[".", ","] | None = None,
        sheet: str | None = None,
        header: bool = False,
        keep_totals: bool = False,
        exclude: Exclusions = None,
    ) -> pd.DataFrame:
        """For each new row: the fitted value, and an interval for a new observation.

        Args:
            data: A path, a data frame, or a dict of columns.
            trials, exposure: A column's name, or one number. The default is the column that was
                fitted, if a frame or a dict has it, and otherwise 1.
            interval: Its mass, if not the fit's own. It is equal-tailed.
            missing, encoding, decimal, sheet, header, keep_totals, exclude: As for `fit`.

        Returns:
            `mean`, `sd`, `median`, `lower` and `upper` of the fitted value, which is a mean, a
            chance or a rate; and `new_lower` and `new_upper` of an observation.
        """
        import pandas as pd

        from bayescheck.inputs.regression import new_rows

        if isinstance(data, Mapping) and not any(map(np.ndim, data.values())):
            data = {name: [x] for name, x in data.items()}
        if (source := as_table(data)) is None:
            raise InputError("New rows are a file, a data frame or a dict of columns.")
        family, sizes = self._family(), present(trials=trials, exposure=exposure)
        for role in sizes.keys() - {role for layout in family.layouts for role in layout}:
            raise InputError(f"An observation of this family has no {role}.")
        fitted = self.record["inputs"]["columns"].items()
        sizes = {k: x for k, x in fitted if x in getattr(source, "columns", ())} | sizes
        named = {role: size for role, size in sizes.items() if not isinstance(size, Real)}
        reading = ReadOptions(missing, encoding, decimal, sheet, header, keep_totals, exclude)
        rows = dict(new_rows(family.design, source, named, reading))
        count = max(map(len, rows.values()), default=1)
        for role in sizes.keys() - named.keys():
            rows[role] = np.full(count, float(sizes[role]))
            validate(
                {"values": rows[role]},
                {"values": Kind.COUNT if role == "trials" else Kind.POSITIVE},
            )
        found = self._predicted(
            rows, Interval(self.interval.mass if interval is None else interval)
        )
        is_aligned = isinstance(data, pd.DataFrame) and len(data) == count
        return pd.DataFrame(found, index=data.index if is_aligned else None)

    def predictive(self, *, trials: float | None = None, exposure: float | None = None) -> NoReturn:
        raise InputError("A regression's predictions depend on its predictors. Use predict(rows).")

    def _predicted(self, rows: Columns, interval: Interval) -> dict[str, Array]:
        reference = self._routes.reference
        rng = np.random.default_rng(self.seed)
        return predictions(self._family(), reference, lambda: self._joint_rows, rows, interval, rng)

    def _family(self) -> Regression[Any]:
        if self.routes is not None:
            return self.routes.model.family  # type: ignore[attr-defined, no-any-return]
        inputs, response = self.record["inputs"], super()._family()
        design = Design(Formula.parse(inputs["formula"]), inputs["levels"])
        return regression_for(response)(response, design)

    def _symbols(self) -> dict[str, str]:
        """A coefficient is named by the user's column, whatever that is called."""
        coefficients = list(self.record["parameters"])[: self._family().count]
        return super()._symbols() | {name: name for name in coefficients}

    def _figures(self) -> list[Figure]:
        from bayescheck.render import regression_figures

        figures = [regression_figures.coefficients(self.record, self._family().count)]
        if self.observations and (self.posterior or not self.verdict.exit_status):
            rows, interval = subsample_of(self.observations), Interval(self.interval.mass)
            fitted = regression_figures.fitted(
                self.record, self._family(), rows, lambda new: self._predicted(new, interval)
            )
            figures += filter(None, [fitted])
        return figures + self._figures_of_draws()
