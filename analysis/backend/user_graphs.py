"""The graphs of a user's `pm.Model`, under its own transforms or under others."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.distributions.transforms import _default_transform
from pymc.logprob.basic import transformed_conditional_logp
from pymc.logprob.utils import replace_rvs_by_values
from pytensor.compile import SharedVariable
from pytensor.gradient import NullTypeGradError
from pytensor.graph import ancestors, graph_replace
from pytensor.tensor.random.type import RandomType

from bayescheck.analysis.backend.compiler import compile_density
from bayescheck.analysis.backend.graphs import building, plain
from bayescheck.analysis.density import Compiled
from bayescheck.models.columns import Array
from bayescheck.models.errors import InputError
from bayescheck.models.libraries import Tensor


@dataclass(frozen=True, eq=False)
class UserGraphs:
    model: Any
    transforms: Mapping[Tensor, Any]
    data: Mapping[Tensor, Array]
    """Each `pm.Data` as it stood when the model was read. The user may change it later."""
    free: Sequence[Tensor]
    observed: Sequence[Tensor]

    @classmethod
    def of(cls, model: Any) -> UserGraphs:
        if not isinstance(model, pm.model.core.BaseModel):
            raise InputError(f"Expected a pm.Model, not {type(model).__name__}.")
        if not model.free_RVs:
            raise InputError("The model has no free parameters.")
        data = {
            v: v.get_value()
            for v in ancestors([*model.named_vars.values(), *model.rvs_to_values.values()])
            if isinstance(v, SharedVariable) and not isinstance(v.type, RandomType)
        }
        variables = tuple(model.free_RVs), tuple(model.observed_RVs)
        return cls(model, dict(model.rvs_to_transforms), data, *variables)

    @property
    def precision(self) -> str:
        """The type of float that the model was built with."""
        is_single = any(rv.dtype == "float32" for rv in self.model.basic_RVs)
        return "float32" if is_single else "float64"

    @cached_property
    def cuts_its_prior(self) -> bool:
        """A transform of the user's own, such as `ordered`, may rule out part of the prior."""
        chosen = ((rv, type(own)) for rv in self.free if (own := self.model.rvs_to_transforms[rv]))
        return any(
            kind is not type(_default_transform(rv.owner.op, rv))
            and not kind.__module__.startswith("pymc.dims")
            for rv, kind in chosen
        )

    def free_coordinates(self, values: Sequence[Array]) -> Array:
        """From a value for each free variable. NaN where a transform's constraint is broken."""
        try:
            return np.hstack(list(map(np.ravel, self._forward(*values))))
        except np.linalg.LinAlgError, ValueError:
            return np.array(np.nan)

    def of_free(self, graphs: Sequence[Tensor]) -> list[Tensor]:
        """As functions of the model's value variables."""
        replaced = replace_rvs_by_values(
            graphs, rvs_to_values=self.model.rvs_to_values, rvs_to_transforms=self.transforms
        )
        return list(map(plain, replaced))

    def compile(
        self,
        outputs: Sequence[Tensor],
        shapes: Mapping[Tensor, tuple[int, ...]],
        count: int,
        new_data: bool = False,
        with_gradient: bool = True,
    ) -> tuple[Compiled, Array]:
        """The density and its inputs. With `new_data`, those include the observations."""
        with building(self.precision):
            inputs = pt.dvector("inputs")
            jacobian, *values = self.of_free([self._log_jacobian(), *outputs])
            graphs = [self._log_density() + inputs[-1] * jacobian, *values]
            numbers = np.empty(0)
            for rv in self.model.observed_RVs if new_data else ():
                observed = self.model.rvs_to_values[rv]
                data = observed.eval(mode="FAST_COMPILE")
                piece = inputs[len(numbers) : len(numbers) + data.size].reshape(data.shape)
                piece = observed.type.filter_variable(piece.astype(observed.dtype))
                graphs, numbers = graph_replace(graphs, {observed: piece}), np.append(numbers, data)
            log_density, *values = self._frozen(graphs)
            try:
                compiled = compile_density(
                    log_density, values, shapes, inputs, count, with_gradient
                )
            except (NullTypeGradError, NotImplementedError) as error:
                reason = str(error).partition("\n")[0] or "one of its operations defines none"
                raise InputError(
                    f"The model's density has no gradient, which NUTS needs: {reason}"
                ) from None
        return compiled, np.append(numbers, 1.0)

    @cached_property
    def _forward(self) -> Callable[..., list[Array]]:
        model = self.model
        with building(self.precision):
            values = {rv: rv.type() for rv in self.free}
            forwards = [
                transform.forward(value, *rv.owner.inputs)
                if (transform := self.transforms[rv]) is not None
                else value.copy()
                for rv, value in values.items()
            ]
            forwards = replace_rvs_by_values(forwards, rvs_to_values=model.rvs_to_values | values)
            function: Callable[..., list[Array]] = pm.compile(
                list(values.values()),
                self._frozen(list(map(plain, forwards))),
                mode="FAST_COMPILE",
                on_unused_input="ignore",
                allow_input_downcast=True,
            )
        return function

    @cached_property
    def log_likelihoods(self) -> Callable[..., list[Array]]:
        """Of each observation, given values for the free variables and then for the observed."""
        with building(self.precision):
            values = {rv: rv.type() for rv in (*self.free, *self.observed)}
            terms = pm.logprob.conditional_logp(values)
            wanted = self._frozen([plain(terms[values[rv]]) for rv in self.observed])
            function: Callable[..., list[Array]] = pm.compile(
                list(values.values()), wanted, on_unused_input="ignore", allow_input_downcast=True
            )
        return function

    @cached_property
    def observations(self) -> dict[str, Array]:
        given = self._frozen([plain(self.model.rvs_to_values[rv]) for rv in self.observed])
        with building(self.precision):
            arrays = [x.data if hasattr(x, "data") else x.eval(mode="FAST_COMPILE") for x in given]
        return {rv.name: np.array(x) for rv, x in zip(self.observed, arrays, strict=True)}

    def _frozen(self, graphs: list[Tensor]) -> list[Tensor]:
        constants = {
            v: v.type.filter_variable(pt.constant(self.data[v]))
            for v in ancestors(graphs)
            if v in self.data
        }
        return graph_replace(graphs, constants) if constants else graphs

    def _log_density(self) -> Tensor:
        terms = transformed_conditional_logp(
            self.model.basic_RVs,
            rvs_to_values=self.model.rvs_to_values,
            rvs_to_transforms=self.transforms,
            jacobian=False,
        )
        total = _total([*terms, *self.of_free(self.model.potentials)])
        if is_random(total):
            raise InputError(
                "The model's density is random, as under pm.Minibatch, so it has no one posterior. "
                "Give it the whole data."
            )
        return total

    def _log_jacobian(self) -> Tensor:
        return _total(
            [
                transform.log_jac_det(self.model.rvs_to_values[rv], *rv.owner.inputs)
                for rv in self.model.free_RVs
                if (transform := self.transforms[rv]) is not None
            ]
        )


def is_random(graph: Tensor) -> bool:
    return any(isinstance(variable.type, RandomType) for variable in ancestors([graph]))


def _total(terms: Sequence[Tensor]) -> Tensor:
    return sum((plain(term).sum() for term in terms), pt.zeros((), "float64"))
