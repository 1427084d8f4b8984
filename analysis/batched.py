"""A regression's density for many points at once, and without its gradient.

NumPy's vector instructions go through the rows three times as fast as the compiled density does.
"""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np

from bayescheck.analysis.density import Density
from bayescheck.analysis.routes import density_of
from bayescheck.models.columns import Array
from bayescheck.models.families.model import FamilyModel
from bayescheck.models.model import Model
from bayescheck.models.regression.kernels import Linked

_THREADS = 2


def batched(model: Model, density: Density, near: Array) -> Density:
    """`density` itself, for any other model. The two are matched at the point `near`."""
    if not (isinstance(model, FamilyModel) and isinstance(kernel := model.likelihood, Linked)):
        return density
    assert model.data.rows is not None
    # The prior comes from the same machine code, which is given one row and has it taken out again.
    first = {key: x[:1] for key, x in model.data.rows.items()}
    small = density_of(model.given(model.family.statistics(first)))

    @np.errstate(all="ignore")
    def of_rows(values: Array) -> Array:
        return np.asarray(kernel.log_likelihood(*values.T))

    constant = density.terms(near)[1] - of_rows(density.values(near))

    def evaluate(inputs: Array, points: Array, results: Array) -> None:
        whole = np.empty((len(points), 3 + 2 * density.size))
        small.compiled.evaluate(np.append(small.inputs[:-1], inputs[-1]), points, whole)
        gradient, values = np.split(whole[:, 1:-2], 2, axis=1)
        with ThreadPoolExecutor(_THREADS) as pool:
            whole[:, 0] += np.concatenate(list(pool.map(of_rows, np.array_split(values, _THREADS))))
        whole[:, 0] += constant - whole[:, -1]
        gradient[:] = np.nan
        results[:] = whole[:, : results.shape[1]]

    return replace(density, compiled=replace(density.compiled, evaluate=evaluate))
