"""A model: a prior times a likelihood over a parameter space, with whatever can vouch for it."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import pairwise, starmap
from typing import Any, Self

import numpy as np

from bayescheck.models.columns import Array
from bayescheck.models.errors import InputError
from bayescheck.models.kernels import Likelihood
from bayescheck.models.libraries import Tensor, pymc
from bayescheck.models.parameters import ParameterSpace
from bayescheck.models.posterior import Posterior
from bayescheck.models.priors.joint import GraphPrior, JointPrior

SUBSAMPLE = 2_000
"""SciPy and PyMC are given at most this many raw rows, so that checks cost the same at any size."""


class ImproperError(InputError):
    """The posterior has no finite integral."""


class Model(ABC):
    """Nothing here but `closed_form` may come from an answer."""

    @property
    @abstractmethod
    def space(self) -> ParameterSpace: ...

    @property
    def outputs(self) -> ParameterSpace:
        """The parameters, and then any quantities derived from them."""
        return self.space

    @property
    @abstractmethod
    def landmarks(self) -> list[Array]:
        """For each axis of a box, free coordinates where the density may have a peak or a kink."""

    @property
    def varying(self) -> list[int]:
        """The parameters' scalars, less any that a constraint fixes, as in a triangular matrix."""
        return list(range(len(self.space.names)))

    @property
    def starts(self) -> Sequence[Array]:
        """Whole points to start a search from, besides those that the landmarks make."""
        return ()

    @property
    def closed_form(self) -> Posterior | None:
        return None

    @property
    def offset(self) -> float | None:
        """What the compiled density leaves out of log p(values, data); None if not known."""
        return None

    @property
    @abstractmethod
    def has_evidence(self) -> bool:
        """Whether the prior integrates to 1, so that the density integrates to p(data)."""

    @property
    def tail_indices(self) -> Mapping[str, float]:
        """For any scalar where it is known: the order from which its moments are infinite."""
        return {}

    @property
    def stiffness(self) -> Array | None:
        """See `Density`."""
        return None

    @property
    def is_local(self) -> bool:
        """Whether its density holds only around its start, which a search of its own has found."""
        return False

    @property
    def is_costly(self) -> bool:
        """Whether its density is too slow to evaluate on a grid of two dimensions."""
        return False

    @property
    def hidden_cost(self) -> int:
        """What an evaluation goes through besides the model's numbers, as `Density.cost` counts."""
        return 0

    @property
    def precision(self) -> float:
        """The relative error in the density's shape, beyond that of double precision."""
        return 0.0

    @property
    def evidence_rounding(self) -> float:
        return 0.0

    @property
    def mle(self) -> Array | None:
        """One for each scalar, NaN or infinite where there is none; None if it is not reported."""
        return None

    @property
    def mode_is_of_free_coordinates(self) -> bool:
        return False

    def to_free(self, values: Array) -> Array:
        """Rows of values. One that is outside the parameters' range is not finite."""
        return self.space.to_free(values)

    def improper(self) -> ImproperError:
        return ImproperError("The model's posterior is improper: it has no finite integral.")


class BuiltInModel(Model):
    """A prior and a likelihood of ours. SciPy and plain PyMC each have a twin of both."""

    prior: JointPrior

    @property
    def has_evidence(self) -> bool:
        return self.prior.proper

    @property
    def graph_prior(self) -> GraphPrior:
        return self.prior

    @property
    def kinks(self) -> Array | None:
        return getattr(self.prior, "kinks", None)

    @property
    @abstractmethod
    def likelihood(self) -> Likelihood: ...

    @property
    @abstractmethod
    def rows(self) -> int:
        """How many raw observations there are at hand."""

    @property
    @abstractmethod
    def subsample(self) -> Self:
        """This model on a fixed, random sample of its rows; itself, if they are few."""

    @property
    @abstractmethod
    def batches(self) -> Sequence[Self]:
        """This model on parts of its data that make up the whole, each reduced by itself."""

    @abstractmethod
    def twin_log_likelihoods(self, values: Array) -> Array:
        """SciPy's, for each row of values and each raw observation."""

    @abstractmethod
    def rounding(self, values: Array) -> Array:
        """For each row of values, what cancellation can cost a textbook log density."""

    @abstractmethod
    def observe(self, *values: Tensor) -> None:
        """Add the raw observations to the enclosing PyMC model."""

    @property
    def latent(self) -> Mapping[str, Array]:
        """Variables of the plain model that the likelihood integrates out, and values to try."""
        return {}

    def twin_log_conditional(self, values: Array) -> Array:
        """For each row of values, SciPy's density of `latent`, given the row and the data."""
        return np.zeros(len(values))

    def plain(self) -> Any:
        """A new `pm.Model` on the raw observations, as its user would have written it."""
        with pymc().Model(model=None) as model:
            self.observe(*self.prior.variables())
        return model

    @cached_property
    def landmarks(self) -> list[Array]:
        """The data's best guess, and then the prior's features."""
        found = []
        guesses = zip(self.space.ranges, self.likelihood.anchor, self.prior.landmarks, strict=False)
        for support, guess, features in guesses:
            free = support.to_free([guess, *features])
            free = np.array(list(dict.fromkeys(free[np.isfinite(free)])))
            # A guess outside the support is no help; the middle of the support is.
            found.append(free if support.lower < guess < support.upper else np.append(free, 0.0))
        return found


def sample_of_rows(count: int, most: int = SUBSAMPLE) -> Array:
    """The positions of a fixed, random sample."""
    return np.random.default_rng(0).choice(count, min(most, count), replace=False)


def uneven_thirds(count: int) -> list[slice]:
    """Parts of unequal size, so that a fault which depends on size cannot cancel."""
    cuts = 0, count // 7, count // 2, count
    return list(starmap(slice, pairwise(cuts)))


def cancellation(size: float | Array) -> Any:
    """The rounding error of a sum of log-gamma terms whose arguments are as large as `size`."""
    return 4 * np.finfo(float).eps * size * np.log1p(size)
