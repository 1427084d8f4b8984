"""The true posterior of a fit, and the marks that the product's figures get against it."""

from dataclasses import dataclass
from typing import Any

import mpmath as mp
import numpy as np

from truth import densities, marks
from truth.axes import LOG, LOGIT, Array, Sinh
from truth.conjugate import beta_law
from truth.law import TIE, Law, Mode, Resolution, ladders, log_sum, panels, within
from truth.likelihoods import Sample, likelihood_of, log_choose
from truth.priors import Component, Prior, on_axis
from truth.problem import Problem
from truth.search import ROUNDS, finite, joint_maximum

# With two unknowns, in units of u about the data: each marginal is a power law beyond the first,
# and the other unknown is integrated out to the second, on panels no longer than the third.
MARGINAL_REACH, INNER_REACH, INNER_PANEL = 24.0, 40.0, 2.0


@dataclass(frozen=True)
class Posterior:
    parameters: dict[str, tuple[Law, Mode, float | None]]  # with the MLE
    log_evidence: float | None


def _one_unknown(call: dict[str, Any], prior: Prior, at: Resolution) -> Posterior:
    data = likelihood_of(call)
    axis = LOGIT if data.name == "theta" else prior.axis((data.landmarks + prior.landmarks)[0])
    terms = [lambda x, rest, term=t: term(x, rest) + data.shape(x, rest) for t in prior.terms]
    law = prior.law(terms, axis, data.landmarks, at)
    evidence = law.log_total + data.constant if prior.proper else None
    return Posterior({data.name: (law, law.mode, data.mle)}, evidence)


def _joint_modes(places: list[float], bound: list[bool]) -> list[Mode]:
    """The manual does not say whether a coordinate is `boundary` when only another one is."""
    free = ("interior", "boundary") if any(bound) else ("interior",)
    return [Mode(x, ("boundary",) if b else free) for x, b in zip(places, bound, strict=True)]


def _two_unknowns(sample: Sample, priors: list[Prior], at: Resolution) -> Posterior:
    """Independent priors on mu and sigma. Each marginal integrates the other out."""
    sd = (sample.squares / sample.n) ** 0.5
    peaks = [(sample.mean, sd / sample.n**0.5), (sd, sd / (2 * sample.n) ** 0.5)]
    axes, centres = [Sinh(*peaks[0]), LOG], [0.0, np.log(sd)]
    curves = [priors[i].curve(priors[i].terms, axes[i]) for i in (0, 1)]
    supports = [axes[i].u(np.array(priors[i].support)) for i in (0, 1)]
    landmarks = [on_axis(axes[i], [peaks[i], *priors[i].landmarks]) for i in (0, 1)]

    def likelihood(u: Array, v: Array) -> Array:
        return sample.log_likelihood(axes[0].x(u), axes[1].x(v))

    def grid(i: int, *more: Array) -> Array:
        even = centres[i] + np.arange(-INNER_REACH, INNER_REACH + 1, INNER_PANEL)
        span = tuple(np.clip(even[[0, -1]], *supports[i]))
        close = ladders(landmarks[i], at.ratio, 2 * INNER_PANEL)
        return within(span, even, close, priors[i].kinks(axes[i]), *more)

    def mode(*grids: Array) -> tuple[float, ...]:
        return joint_maximum(
            lambda u, v: likelihood(u, v) + curves[0](u) + curves[1](v), *grids, ROUNDS
        )[:2]

    def marginal(i: int, edges: Array) -> Law:
        nodes, weights = (part.ravel() for part in panels(edges))
        other = np.log(weights) + curves[1 - i](nodes) + axes[1 - i].log_jacobian(nodes)

        def height(u: Array) -> Array:
            pair = (nodes, u[..., None]) if i else (u[..., None], nodes)
            return curves[i](u) + log_sum(finite(likelihood(*pair) + other))

        reach = (centres[i] - MARGINAL_REACH, centres[i] + MARGINAL_REACH)
        kinks, support = priors[i].kinks(axes[i]), tuple(supports[i])
        return Law(height, axes[i], at, landmarks[i], support=support, reach=reach, kinks=kinks)

    # A prior in conflict with the data can pile sigma far from both, or against a bound.
    first = [(mode(grid(0), grid(1))[1], 0.01 / sample.n)]
    mu = marginal(0, grid(1, ladders(first, at.ratio, 2 * INNER_PANEL)))
    sigma = marginal(1, grid(0, mu.bulk()))
    top = mode(grid(0, mu.bulk()), grid(1, sigma.bulk()))
    modes = _joint_modes(
        [float(axes[i].x(top[i])) for i in (0, 1)],
        [abs(supports[i] - top[i]).min() < TIE for i in (0, 1)],
    )
    proper = all(prior.proper for prior in priors)
    return Posterior(
        {"mu": (mu, modes[0], sample.mean), "sigma": (sigma, modes[1], sd)},
        sigma.log_total + sample.constant if proper else None,
    )


def _normal_inverse_gamma(sample: Sample, prior: Component, at: Resolution) -> Posterior:
    mu0, lam0, alpha0, beta0 = prior.arguments.values()
    n = sample.n
    lam, alpha = lam0 + n, alpha0 + n / 2
    centre = (lam0 * mu0 + n * sample.mean) / lam
    beta = beta0 + (sample.squares + lam0 * n / lam * (sample.mean - mu0) ** 2) / 2
    axis = Sinh(centre, (beta / alpha / lam) ** 0.5)
    mu = Law(lambda u: densities.student(np.sinh(u), 2 * alpha, 0, 1), axis, at, [(0, 1)])
    top = (beta / (alpha + 1)) ** 0.5
    sigma = Law(lambda u: -(2 * alpha + 1) * u - beta * np.exp(-2 * u), LOG, at, [(np.log(top), 1)])
    evidence = mp.loggamma(alpha) - mp.loggamma(alpha0) + mp.log(lam0 / lam) / 2
    evidence += alpha0 * mp.log(beta0) - alpha * mp.log(beta) + sample.constant
    mles = (sample.mean, (sample.squares / n) ** 0.5) if n else (None, None)
    modes = _joint_modes([centre, top], [False, False])
    return Posterior(
        {"mu": (mu, modes[0], mles[0]), "sigma": (sigma, modes[1], mles[1])}, float(evidence)
    )


def _dirichlet(call: dict[str, Any], prior: Component, at: Resolution) -> Posterior:
    """For three categories or more, where a pole is a whole face and so no single point."""
    before, values = [mp.mpf(a) for a in prior.arguments["a"]], call["values"]
    labels = call.get("categories", range(len(before)))
    counted = call["family"] == "multinomial"
    counts = values if counted else [values.count(label) for label in labels]
    after = [a + k for a, k in zip(before, counts, strict=True)]
    total, n = mp.fsum(after), sum(counts)
    if min(after) < 1 or max(after) == 1:
        modes = [Mode(None, ("none",))] * len(after)
    else:
        places = [float((a - 1) / (total - len(after))) for a in after]
        modes = _joint_modes(places, [x in (0, 1) for x in places])
    evidence = mp.fsum(map(mp.loggamma, after)) - mp.fsum(map(mp.loggamma, before))
    evidence += mp.loggamma(mp.fsum(before)) - mp.loggamma(total)
    return Posterior(
        {
            f"theta[{label}]": (
                beta_law(float(a), float(total - a), at),
                mode,
                k / n if n else None,
            )
            for label, a, k, mode in zip(labels, after, counts, modes, strict=True)
        },
        float(evidence + (log_choose(*counts) if counted else 0)),
    )


def posterior_of(problem: Problem, at: Resolution) -> Posterior:
    call, priors = problem.call, list(problem.priors)
    first = priors[0].components[0]
    if first.name == "Dirichlet":
        return _dirichlet(call, first, at)
    if first.name == "NormalInverseGamma":
        return _normal_inverse_gamma(Sample.of(call), first, at)
    if len(priors) == 2:
        return _two_unknowns(Sample.of(call), priors, at)
    return _one_unknown(call, priors[0], at)


def mark_fit(problem: Problem, record: dict[str, Any], at: Resolution) -> marks.Marks:
    truth, hdi = posterior_of(problem, at), problem.call.get("hdi", False)
    for name, known in truth.parameters.items():
        entry = record["parameters"][name]
        yield from marks.under(name, marks.parameter(entry, *known, problem.mass, hdi))
    tolerance = max(marks.EVIDENCE, marks.EVIDENCE_RELATIVE * abs(truth.log_evidence or 0))
    yield "log_evidence", marks.near(record["log_evidence"], truth.log_evidence, tolerance)
