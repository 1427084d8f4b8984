"""In machine code: a table's log likelihood and its gradient, a row for each group or parent.

A parent's effect is integrated out by the trapezoid rule, whose error falls exponentially with its
step. The nodes start near the peak and go on until nothing is left, so the rule follows the
hyperparameters wherever they go.

`values` are laid out as in `Structure.space`. A row is the log likelihood, and then its slope in
each free coordinate.
"""

from math import exp, inf, log, pi, sqrt

import numpy as np

from bayescheck.models.columns import Array
from bayescheck.models.libraries import inner_loop, natively
from bayescheck.models.populations.structured.marginals import BINOMIAL, NORMAL, fill

_STEP = 0.9
"""In the narrowest sd that the integrand can have. For a Normal curve the error is 5e-11."""
_LEAST_PRECISION = 3.0
"""On a logit or a log, the integrand can bend this sharply however little data there are."""
_WIDEST = 2.0
"""A Beta whose logit has a larger variance than this says no less of its location."""
_NEGLIGIBLE = 17.0
"""In the log. The first node that is this far below the top is the last."""
_PROMISING = 30.0
"""The nodes go on to a point near a further peak, if it is less than this far below the top."""
_FEW = 8
_NEAR = 2.0
"""In sds: close enough to the peak to start from."""
_MOST_STEPS, _MOST_NODES = 60, 3000
_LEAST_SPREAD = 1e-15
"""Of a logit or log."""

type Layout = tuple[int, int]
"""The family, and the number of components."""


@natively
def _components(layout: Layout, values: Array) -> Array:
    """Rows: the locations, the logs of the spreads, the shares and their logs."""
    family, count = layout
    found = np.empty((4, count))
    found[2, 0] = 1.0
    for k in range(count):
        mean, spread = values[k], values[count + k]
        if family != NORMAL:
            mean = log(mean / (1 - mean)) if family == BINOMIAL else log(mean)
            spread = min(max(spread, _LEAST_SPREAD), 1 / _LEAST_SPREAD)
        found[0, k], found[1, k] = mean, log(spread)
        if k:
            found[2, k] = values[2 * count + k - 1]
            found[2, 0] -= found[2, k]
    for k in range(count):
        found[3, k] = log(found[2, k])
    return found


@natively
def _data(layout: Layout, values: Array, x: Array, size: Array, design: Array) -> Array:
    """As `fill` takes them."""
    found, first = np.zeros((len(x), 6)), len(values) - design.shape[1]
    for i in range(len(x)):
        for j in range(design.shape[1]):
            found[i, 0] += design[i, j] * values[first + j]
        found[i, 1], found[i, 2] = x[i], size[i]
        if layout[0] != NORMAL:
            found[i, 3], found[i, 4] = log(x[i]), log(size[i])
            found[i, 5] = log(size[i] - x[i]) if layout[0] == BINOMIAL else 0.0
    return found


@inner_loop
def _mixed(
    family: int, parts: Array, effect: float, data: Array, design: Array, terms: Array, out: Array
) -> None:
    """A row for each group, given its parent's effect. `terms` gets each component's."""
    count, first = parts.shape[1], out.shape[1] - design.shape[1]
    for k in range(count):
        fill(family, parts[0, k] + effect, parts[1, k], data, terms[k])
    for i in range(len(data)):
        out[i, 0], out[i, 1] = terms[0, i, 0], 1.0
        if count > 1:
            top, total = -inf, 0.0
            for k in range(count):
                top = max(top, terms[k, i, 0] + parts[3, k])
            for k in range(count):
                gap = terms[k, i, 0] + parts[3, k] - top
                out[i, 1 + k] = exp(gap) if gap else 1.0
                total += out[i, 1 + k]
            out[i, 0] = top + log(total)
            for k in range(count):
                out[i, 1 + k] /= total
            for k in range(1, count):
                odds = parts[2, k] / parts[2, 0]
                out[i, 2 * count + k] = (out[i, 1 + k] - out[i, 1] * odds) * (1 - parts[2, k])
        slope = 0.0
        for k in range(count):  # so far, its chance of being in the component
            out[i, 1 + count + k] = out[i, 1 + k] * terms[k, i, 2]
            out[i, 1 + k] *= terms[k, i, 1]
            slope += out[i, 1 + k]
        for j in range(design.shape[1]):
            out[i, first + j] = slope * design[i, j]


@inner_loop
def _node(layout: Layout, parts: Array, sd: float, u: float, parent: tuple[Array, ...]) -> float:
    """Leaves the integrand's row at `u` in `row`, and gives its slope in `u`."""
    data, design, weights, terms, rows, row = parent
    count = layout[1]
    _mixed(layout[0], parts, u, data, design, terms, rows)
    for j in range(len(row)):
        total = 0.0
        for i in range(len(data)):
            total += weights[i] * rows[i, j]
        row[j] = total
    row[0] -= (u / sd) ** 2 / 2
    row[3 * count] = (u / sd) ** 2 - 1
    slope = -u / sd**2
    for k in range(count):
        slope += row[1 + k]
    return slope


@inner_loop
def _precision(family: int, parts: Array, weights: Array, terms: Array) -> float:
    """The most that the groups can say of their parent, whichever components they are in."""
    total = 0.0
    for i in range(len(weights)):
        most = 0.0
        for k in range(parts.shape[1]):
            between = exp(2 * parts[1, k])
            between = min(between, _WIDEST) if family == BINOMIAL else between
            most = max(most, terms[k, i, 3] / (1 + between * terms[k, i, 3]))
        total += weights[i] * most
    return total


@inner_loop
def _climb(
    layout: Layout, parts: Array, sd: float, parent: tuple[Array, ...], u: float
) -> tuple[float, float]:
    """A point near a peak, by a safeguarded secant method, and the step to take from it."""
    family, low, high = layout[0], -inf, inf
    last, last_slope, precision, start = 0.0, 0.0, 0.0, u
    stride = 0.0  # In a mixture, a longer one could leap to another hill.
    for k in range(1, layout[1]):
        stride = max(stride, abs(parts[0, k] - parts[0, 0]) / 6, exp(parts[1, k]) / 2, sd / 10)
    for attempt in range(_MOST_STEPS + 1):
        slope = _node(layout, parts, sd, u, parent)
        precision = _precision(family, parts, parent[2], parent[3]) + 1 / sd**2
        bend = (last_slope - slope) / (u - last) if attempt else precision
        bend = min(max(bend, 1 / sd**2), precision)
        if attempt == _MOST_STEPS or not abs(slope) * sqrt(precision) > _NEAR * bend:
            break
        low, high = (u, high) if slope > 0 else (low, u)
        reach = inf if family == NORMAL else max(2.0, abs(u))
        reach = min(reach, max(stride, abs(u - start) / 4)) if stride else reach
        last, last_slope = u, slope
        u += min(max(slope / bend, -reach), reach)
        u = u if low < u < high else (low + high) / 2
    floor = 0.0 if family == NORMAL else _LEAST_PRECISION
    return u, 1 / sqrt(precision / _STEP**2 + floor)


@inner_loop
def _add(row: Array, total: Array, top: float) -> float:
    """`total` is scaled by exp(-top). Gives the new top."""
    scale = exp(-abs(row[0] - top))
    old, new = (scale, 1.0) if row[0] > top else (1.0, scale)
    total[0] = old * total[0] + new
    for j in range(1, len(row)):
        total[j] = old * total[j] + new * row[j]
    return max(top, row[0])


@inner_loop
def _peaks(
    layout: Layout, parts: Array, sd: float, parent: tuple[Array, ...]
) -> tuple[float, float, float, float]:
    """The highest; a step that suits every one that matters; and the first and last of those.

    Groups that all change component make a further peak, which may lie past a deep valley.
    """
    row, count = parent[5], layout[1]
    first, step = _climb(layout, parts, sd, parent, 0.0)
    origin, low, high, top = first, first, first, row[0]
    for pair in range(count * count):
        jump = parts[0, pair // count] - parts[0, pair % count]
        if abs(jump) <= _NEAR * step:
            continue
        peak, own = _climb(layout, parts, sd, parent, first + jump)
        if row[0] > top + _PROMISING:
            low, high, step = peak, peak, own
        if row[0] > top - _PROMISING:
            low, high, step = min(low, peak), max(high, peak), min(step, own)
        if row[0] > top:
            origin, top = peak, row[0]
    if count > 1:
        _node(layout, parts, sd, origin, parent)
    return origin, step, low, high


@inner_loop
def _own_peak(family: int, parts: Array, sd: float, group: Array, k: int) -> float:
    """The effect that puts this group squarely in a component."""
    shift, x, size = group[0], group[1], group[2]
    own, noise = x, size**2
    if family != NORMAL:
        own, noise = (
            log((x + 0.5) / (size - x + 0.5 if family == BINOMIAL else size)),
            1 / (x + 0.5),
        )
    return float((own - shift - parts[0, k]) / (1 + (exp(2 * parts[1, k]) + noise) / sd**2))


@inner_loop
def _integrate(
    layout: Layout, parts: Array, sd: float, parent: tuple[Array, ...], out: Array, span: Array
) -> None:
    origin, step, low, high = _peaks(layout, parts, sd, parent)
    data, row, count = parent[0], parent[5], layout[1]
    top = first = _add(row, out, -inf)
    # In a mixture, each of a few groups can make a peak of its own.
    guesses = count * len(data) if count > 1 and len(data) <= _FEW else 0
    for side in range(2):
        way, place, last = 2 * side - 1, 0.0, first
        goal = (high - origin if side else origin - low) / step
        for guess in range(-1, guesses):
            if guess >= 0:
                effect = _own_peak(layout[0], parts, sd, data[guess // count], guess % count)
                goal = way * (effect - origin) / step
                if not goal > place:
                    continue
                _node(layout, parts, sd, effect, parent)
                if not row[0] > top - _PROMISING:
                    continue
            while place < _MOST_NODES:
                place += 1
                _node(layout, parts, sd, origin + way * place * step, parent)
                top = _add(row, out, top)
                is_rising, last = row[0] > last, row[0]
                if not (last > top - _NEGLIGIBLE or is_rising or place < goal):
                    break
        span[side] = origin + way * place * step
    for j in range(1, len(out)):
        out[j] /= out[0]
    out[0] = top + log(out[0] * step / (sd * sqrt(2 * pi)))
    span[2] = step


@natively
def of_groups(layout: Layout, values: Array, x: Array, size: Array, design: Array) -> Array:
    """A row for each group, as if its parent had no effect."""
    parts, data = _components(layout, values), _data(layout, values, x, size, design)
    terms, rows = np.empty((layout[1], len(x), 4)), np.zeros((len(x), 1 + len(values)))
    _mixed(layout[0], parts, 0.0, data, design, terms, rows)
    return rows


@natively
def of_parents(
    layout: Layout, values: Array, x: Array, size: Array, design: Array, weights: Array, cuts: Array
) -> tuple[Array, Array]:
    """A row for each parent; and the first and last nodes of its rule, and the step between them.

    A parent's groups lie between two of `cuts`, and count as often as their `weights` say.
    """
    parts, data = _components(layout, values), _data(layout, values, x, size, design)
    terms, rows, row = _scratch(layout, values, cuts)
    out, spans = np.zeros((len(cuts) - 1, len(row))), np.zeros((len(cuts) - 1, 3))
    for j in range(len(out)):
        a, b = int(cuts[j]), int(cuts[j + 1])
        parent = data[a:b], design[a:b], weights[a:b], terms, rows, row
        _integrate(layout, parts, values[3 * layout[1] - 1], parent, out[j], spans[j])
    return out, spans


@natively
def at_effects(
    layout: Layout,
    values: Array,
    x: Array,
    size: Array,
    design: Array,
    weights: Array,
    cuts: Array,
    effects: Array,
) -> Array:
    """The log posterior of the effects, less a constant: parent by row of `values` by node."""
    (terms, rows, row), out = _scratch(layout, values[0], cuts), np.empty(effects.shape)
    for m in range(len(values)):
        parts, data = _components(layout, values[m]), _data(layout, values[m], x, size, design)
        for j in range(len(out)):
            a, b = int(cuts[j]), int(cuts[j + 1])
            parent = data[a:b], design[a:b], weights[a:b], terms, rows, row
            for q in range(effects.shape[2]):
                _node(layout, parts, values[m, 3 * layout[1] - 1], effects[j, m, q], parent)
                out[j, m, q] = row[0]
    return out


@natively
def by_component(
    layout: Layout, values: Array, x: Array, size: Array, design: Array, effects: Array
) -> Array:
    """The log chance of a component and of the data: component by group by row by node."""
    out = np.empty((layout[1], len(x), len(values), effects.shape[2]))
    terms = np.empty((len(x), 4))
    for m in range(len(values)):
        parts, data = _components(layout, values[m]), _data(layout, values[m], x, size, design)
        for q in range(effects.shape[2]):
            for i in range(len(x)):
                data[i, 0] += effects[i, m, q] - (effects[i, m, q - 1] if q else 0.0)
            for k in range(layout[1]):
                fill(layout[0], parts[0, k], parts[1, k], data, terms)
                for i in range(len(x)):
                    out[k, i, m, q] = terms[i, 0] + parts[3, k]
    return out


@natively
def _scratch(layout: Layout, values: Array, cuts: Array) -> tuple[Array, Array, Array]:
    most, width = 0, 1 + len(values)
    for j in range(len(cuts) - 1):
        most = max(most, int(cuts[j + 1] - cuts[j]))
    return np.empty((layout[1], most, 4)), np.zeros((most, width)), np.zeros(width)
