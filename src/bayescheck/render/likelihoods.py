"""A fit's likelihood as a statistician writes it, in PyMC's parameters."""

from collections.abc import Collection

from bayescheck.models.families.registry import name_of
from bayescheck.render.page import Record

_OF_FAMILIES = {
    "bernoulli": "Bernoulli(theta)",
    "binomial": "Bernoulli(theta)",
    "geometric": "Geometric(theta), the trials up to and including the first success",
    "negative-binomial": "NegativeBinomial(mu{exposure}, alpha)",
    "poisson": "Poisson(rate{exposure})",
    "exponential": "Exponential(rate)",
    "gamma": "Gamma(shape, rate)",
    "normal": "Normal(mu, sigma)",
    "lognormal": "LogNormal(mu, sigma)",
    "student-t": "StudentT(nu, mu, sigma)",
    "mvnormal": "MvNormal(mu, cov)",
    "weibull": "Weibull(alpha, beta)",
    "uniform": "Uniform(0, upper)",
    "pareto": "Pareto(alpha, minimum)",
    "categorical": "Categorical(theta)",
    "multinomial": "Multinomial(n, theta)",
}
_LINKS = {
    "bernoulli": "logit(theta)",
    "binomial": "logit(theta)",
    "poisson": "log(rate)",
    "negative-binomial": "log(mu)",
}


def likelihood(inputs: Record, roles: Collection[str]) -> str:
    """`roles` are those of the data's columns, such as trials or exposure."""
    family, name = name_of(inputs["family"]), "x"
    law = _OF_FAMILIES[family].format(exposure=" * exposure" if "exposure" in roles else "")
    if "trials" in roles:
        name, law = "successes", "Binomial(trials, theta)"
    if "size" in inputs["constants"]:
        law = "NegativeBinomial(n=size, p=theta), the failures before that many successes"
    if "censored" in roles:
        law += ", right-censored"
    if "formula" not in inputs:
        return f"{name} ~ {law}"
    response = inputs["formula"].partition("~")[0].strip()
    return f"{response} ~ {law}, with {_LINKS.get(family, 'mu')} linear in the terms"
