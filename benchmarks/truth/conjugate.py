"""Beta and Gamma laws, which are their likelihoods' kernels."""

from truth.axes import LOG, LOGIT, Array
from truth.law import Law, Resolution
from truth.likelihoods import intensity, proportion
from truth.priors import on_axis


def beta_law(a: float, b: float, at: Resolution) -> Law:
    shape = proportion(a - 1, b - 1).shape

    def height(u: Array) -> Array:
        return shape(LOGIT.x(u), LOGIT.rest(u))

    return Law(height, LOGIT, at, [(LOG.u(a / b), min(1, (1 / a + 1 / b) ** 0.5))])


def gamma_law(a: float, b: float, at: Resolution) -> Law:
    kernel = intensity(a - 1, b)
    return Law(lambda u: kernel.shape(LOG.x(u), u), LOG, at, on_axis(LOG, kernel.landmarks))
