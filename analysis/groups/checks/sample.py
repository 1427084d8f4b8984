"""The groups whose figures a check has to work out, for those of every group to follow.

The true figures are analytic in a group's data. So where every printed figure of a patch lies on
the polynomial through a few of them, the rest are right if those few are. A figure that is out of
line leaves no such polynomial, and its patch is halved until all of its groups are worked out.
"""

import numpy as np

from bayescheck.analysis.groups.distinct import Indices
from bayescheck.analysis.groups.skeleton import Patch, Skeleton
from bayescheck.models.columns import Array
from bayescheck.models.model import sample_of_rows

_TURN = np.array([[0.8, 0.6], [-0.6, 0.8]])
"""A rotation, so that the patches and their nodes are not those of the printed route."""
_AT_RANDOM = 100
"""Further groups, which owe nothing to any polynomial."""


def turned(points: Array) -> Array:
    """Axis by group, in the checks' own axes."""
    return np.asarray(_TURN @ points)


def deciding_rows(points: Array, printed: Array, allowed: Array | float) -> Indices:
    """`printed` is figure by group, and each may lie `allowed` from its polynomial."""
    room, passed = np.broadcast_to(allowed, printed.shape), set()

    def is_good(patch: Patch) -> bool:
        if patch not in passed:
            misses = np.abs(patch.spread(printed[:, patch.nodes]) - printed[:, patch.members])
            if (misses <= room[:, patch.members]).all():
                passed.add(patch)
        return patch in passed

    skeleton = Skeleton.of(turned(points))
    while (finer := skeleton.refined(is_good)) is not skeleton:
        skeleton = finer
    return np.union1d(skeleton.rows, sample_of_rows(printed.shape[1], _AT_RANDOM))
