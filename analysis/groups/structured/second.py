"""A second route to a structured population's figures, and the way that they are held to it.

It has SciPy's distributions in place of the kernel, no cells, and fresh scrambled sequences of
hyperparameters in place of the nodes. Their scatter measures its own error.
"""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from scipy.special import ndtri, softmax

from bayescheck.analysis.groups.distinct import Indices
from bayescheck.analysis.groups.structured.nodes import Nodes
from bayescheck.analysis.groups.structured.reduction import smaller_parent
from bayescheck.analysis.verdicts import Check, Figure, Verdict
from bayescheck.models.columns import Array
from bayescheck.models.distributions.blend import Blend
from bayescheck.models.parameters import REAL
from bayescheck.models.populations.structured.likelihood import TableLikelihood
from bayescheck.models.populations.structured.table import GroupData
from bayescheck.models.populations.structured.twin import Twin

type Gaps = Callable[[Indices, int, int], Array]
"""From some of the things checked, a count of points and a seed: figure by thing, in tolerances."""

_SEEDS = 1, 2, 3, 4
_COUNTS = 32, 128, 512, 2048, 8192
_MOST_WORK = 2_500_000
"""Things times points times their cost, for one scramble of a further round."""
_SURE, _ACCUSED = 2.0, 8.0
"""Standard errors, which four scrambles give only roughly."""
_NEARLY = 5.0
"""Tolerances. A figure that is held only so closely is consistent."""
_GOLDEN = (np.sqrt(5) - 1) / 2
_AT_AN_END = 1e-4
_LOST = 1e-3
"""Of the weight. So much may lie on points too wild to integrate at."""
_LEAST_SPREAD = 1e-4
"""Below this, SciPy's marginal likelihoods lose their digits, and no row changes."""
_REDUCED_TO = 0.003
"""The error in a large parent's log likelihood."""
_MOST_PLACES = 200


@dataclass(frozen=True)
class SecondRoute:
    likelihood: TableLikelihood
    nodes: Nodes
    _parents: dict[int, GroupData] = field(default_factory=dict)

    def posteriors(
        self, groups: Indices, count: int, seed: int, one_effect: bool = False
    ) -> tuple[Array, Blend]:
        """As `Given.posteriors`. With `one_effect`, each point has one draw of each parent's."""
        structure, data = self.likelihood.structure, self.likelihood.data
        values, weights = self._points(count, seed)
        scores, masses = np.zeros((1, 1, 1)), np.ones((len(groups), 1, 1))
        if data.is_nested:
            parents, owners = np.unique(data.owners[groups], return_inverse=True)
            scores, masses = (x[owners] for x in self._scores(parents, values, seed, one_effect))
            is_lost = np.isnan(masses).any(axis=(0, 2))
            if weights @ is_lost < _LOST:
                masses[:, is_lost], weights = 0, weights / (1 - weights @ is_lost)
        twin = Twin(structure, data.without_parents().of_units(groups), values)
        parts = structure.population.update(twin.priors(scores), *twin.columns)
        memberships = np.ones(parts.mean.shape)
        if structure.components > 1:
            memberships = softmax(twin.log_parts(scores), axis=-1)
        return masses * weights[:, None], Blend(memberships, parts)

    def cost(self, groups: Indices, own: float) -> float:
        """SciPy's evaluations for a group at a point, if each of its posteriors takes `own`."""
        structure, data = self.likelihood.structure, self.likelihood.data
        if not data.is_nested:
            return own * structure.components
        parents = GroupData.joined([self._parent(x) for x in np.unique(data.owners[groups])])
        low, high, step = self.likelihood.on(parents).spans(self.nodes[0].values.T)
        places = min(float(np.nan_to_num((high - low) / step).max()), _MOST_PLACES)
        return structure.components * places * (own + len(parents.x) / len(groups))

    def _points(self, count: int, seed: int) -> tuple[Array, Array]:
        structure, (values, weights) = self.likelihood.structure, self.nodes.sequences(count, seed)
        if structure.link == REAL or len(weights) == 1:
            return values, weights
        parts = structure.split(values)
        return structure.joined(parts._replace(spreads=parts.spreads.clip(_LEAST_SPREAD))), weights

    def _scores(
        self, parents: Indices, values: Array, seed: int, one_effect: bool
    ) -> tuple[Array, Array]:
        """A grid for each parent and point, shifted from one point to the next, and its masses."""
        structure, data = (
            self.likelihood.structure,
            GroupData.joined(list(map(self._parent, parents))),
        )
        low, high, step = (
            self.likelihood.on(data).spans(values) / structure.split(values).parent_sd.T
        )
        length = min(int(np.ceil(((high - low) / step).max())) + 1, _MOST_PLACES)
        shifts = (_GOLDEN * np.arange(len(values)) + np.sqrt(2) * seed) % 1
        step = ((high - low) / (length - 1))[..., None]
        scores = low[..., None] + step * (np.arange(length) + shifts[:, None] - 0.5)
        masses = softmax(Twin(structure, data, values).log_joint(scores), axis=-1)
        # The kernel has only said where to look, and is not believed if mass lies at an end.
        masses[masses[..., [0, -1]].max(axis=-1) > _AT_AN_END] = np.nan
        if not one_effect:
            return scores, masses
        levels = (np.sqrt(3) * np.arange(len(values)) + np.sqrt(5) * seed) % 1
        chosen = (np.cumsum(masses, axis=-1) < levels[:, None]).sum(axis=-1, keepdims=True)
        chosen = chosen.clip(max=length - 1)
        return np.take_along_axis(scores, chosen, -1), masses.sum(axis=-1, keepdims=True)

    def _parent(self, parent: int) -> GroupData:
        """A large one is reduced, as it is for the hyperparameters."""
        if parent not in self._parents:
            alone = self.likelihood.on(self.likelihood.data.of_units(np.array([parent])))
            self._parents[parent] = smaller_parent(
                alone, self.nodes.sequences(64, 0)[0], _REDUCED_TO
            )
        return self._parents[parent]


@dataclass(frozen=True)
class Discrepancies:
    """Figure by thing, in tolerances."""

    gaps: Array
    errors: Array

    @classmethod
    @np.errstate(all="ignore")
    def of(cls, gaps: Gaps, things: int, cost: float, is_random: bool = True) -> Discrepancies:
        """With more and more points, for the things that are still in doubt."""
        if not is_random:
            once = np.abs(gaps(np.arange(things), 1, 0))
            return cls(once, np.zeros(once.shape))
        found, doubted = np.empty((2, 0, things)), np.arange(things)
        for count in _COUNTS:
            if found.size and len(doubted) * count * cost > _MOST_WORK:
                break
            each = np.array([gaps(doubted, count, seed) for seed in _SEEDS])
            both = np.abs(each.mean(axis=0)), each.std(axis=0, ddof=1) / np.sqrt(len(_SEEDS))
            found = found if found.size else np.empty((2, *each.shape[1:]))
            found[:, :, doubted] = both
            if not len(doubted := doubted[~(both[0] + _SURE * both[1] <= 1).all(axis=0)]):
                break
        return cls(*found)

    def __getitem__(self, figures: int | slice) -> Discrepancies:
        return Discrepancies(np.atleast_2d(self.gaps[figures]), np.atleast_2d(self.errors[figures]))

    def check(
        self,
        name: str,
        covers: tuple[Figure, ...],
        tolerance: float,
        describe: Callable[[int, int, str], str],
        is_settled: bool,
    ) -> Check:
        """`describe` takes the worst figure and thing, and its gap. `is_settled` is of the printed
        route, on which the things that were not checked rest."""
        bounds = np.nan_to_num(self.gaps + _SURE * self.errors, nan=np.inf)
        is_wrong = self.gaps - _ACCUSED * self.errors > 1
        worst = np.unravel_index(np.where(is_wrong, np.inf, bounds).argmax(), bounds.shape)
        is_plausible = (bounds <= _NEARLY) | (self.gaps - _SURE * self.errors <= 1)
        verdict = Verdict.CONSISTENT if is_plausible.all() else Verdict.INCONCLUSIVE
        verdict = Verdict.AGREE if bounds[worst] <= 1 and is_settled else verdict
        verdict = Verdict.DISAGREE if is_wrong[worst] and is_settled else verdict
        gap, error = (float(x[worst] * tolerance) for x in (self.gaps, self.errors))
        detail = describe(int(worst[0]), int(worst[1]), f"{gap:.2g} ± {error:.1g}")
        detail += "" if is_settled else " The first route stopped short of settling."
        return Check(name, verdict, detail, covers, gap if np.isfinite(gap) else None, tolerance)


def quantile_gaps(below: Array, above: Array, levels: Array, tolerance: float) -> Array:
    """From the probabilities a tolerance either side of each quantile. It is right if they enclose
    its level, or if they come within the tolerance of it in normal scores."""
    by_score = tolerance * np.exp(-(ndtri(levels) ** 2) / 2) / np.sqrt(2 * np.pi)
    return np.asarray(((below + above) / 2 - levels) / np.maximum((above - below) / 2, by_score))
