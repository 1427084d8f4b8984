"""Gauss rules for the two hyperparameters, made for their own posterior.

A ranking is a smooth function of them, so few nodes serve: one, if the groups are many. The second
hyperparameter gets a rule for its marginal, and the first gets one at each of those nodes.
"""

from functools import cache
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import softmax

from bayescheck.analysis.groups.cells import medians, values_at
from bayescheck.analysis.groups.rule import Rule, Rules
from bayescheck.analysis.references.quadrature.panels import nodes_and_weights
from bayescheck.models.columns import Array

if TYPE_CHECKING:
    from bayescheck.analysis.density import Density
    from bayescheck.analysis.references.quadrature.grid import Quadrature

_ORDERS = (1, 2, 3, 5, 8, 12, 18, 27, 40, 60)
"""The nodes on one axis at each level."""

FINEST = len(_ORDERS) - 2
"""The last level that another can be held to."""
_LEAST_WEIGHT = 1e-13
_CORE = 2.0
"""In sds. Further out, distances are compressed, so that a long tail does not draw the nodes."""


def gauss_rules(density: Density, quadrature: Quadrature) -> Rules:
    first, second = quadrature.marginals
    centre, (u, steps) = medians(quadrature), nodes_and_weights(first.edges)

    @cache
    def slices(level: int) -> tuple[Array, Array, Array]:
        v, weights = gauss_nodes(
            nodes_and_weights(second.edges)[0], second.masses[None], _ORDERS[level]
        )
        v, weights = v[weights > _LEAST_WEIGHT], weights[weights > _LEAST_WEIGHT]
        logs = density.log(np.stack(np.meshgrid(u, v), axis=-1)).reshape(len(v), len(u))
        return v, weights, softmax(logs + np.log(steps), axis=1)

    @cache
    def rule(within: int, across: int) -> Rule:
        v, outer, masses = slices(across)
        nodes, inner = gauss_nodes(u, masses, _ORDERS[within])
        weights = outer[:, None] * inner
        free = np.stack(np.broadcast_arrays(nodes, v[:, None]), axis=-1)
        kept = weights > _LEAST_WEIGHT
        return Rule(values_at(density, free[kept], centre), weights[kept])

    return rule


def gauss_nodes(x: Array, masses: Array, order: int) -> tuple[Array, Array]:
    """For each row of masses at `x`, nodes and weights, by Lanczos's method and Golub-Welsch."""
    mean = (masses @ x)[:, None]
    sd = np.sqrt((masses * (x - mean) ** 2).sum(axis=1, keepdims=True))
    unit = _CORE * np.maximum(sd, np.spacing(np.abs(mean)))
    t = np.arcsinh((x - mean) / unit)
    basis = np.zeros((len(masses), order, len(x)))
    vector = np.sqrt(masses)
    for k in range(order):
        for _ in range(2):  # once leaves rounding that grows from step to step
            vector = vector - np.einsum("rk,rkx->rx", np.einsum("rkx,rx->rk", basis, vector), basis)
        length = np.linalg.norm(vector, axis=1, keepdims=True)
        # Masses on fewer points than the order have no further polynomial.
        basis[:, k] = np.divide(vector, length, out=0 * vector, where=length > _LEAST_WEIGHT)
        vector = t * basis[:, k]
    nodes, vectors = np.linalg.eigh((basis * t[:, None]) @ basis.swapaxes(1, 2))
    return mean + unit * np.sinh(nodes), vectors[:, 0] ** 2
