"""Tables with structure, and posteriors for them that share no code with the product."""

from functools import cache

import numpy as np
import pandas as pd
from scipy import special, stats

CLICKS = {"by": "ad", "successes": "k", "trials": "n", "seed": 1}
ESTIMATES = {"by": "arm", "within": "test", "values": "y", "errors": "se", "seed": 1}


def clicks(logits, sizes, rng, **columns):
    truth = special.expit(logits)
    ads = {"ad": np.arange(len(sizes)), "k": rng.binomial(sizes, truth), "n": sizes}
    return pd.DataFrame(ads | {"truth": truth} | columns)


@cache
def stars():
    """One ad in twenty has about twelve times the odds of the rest."""
    rng = np.random.default_rng(0)
    logits = rng.normal(-3.5, 0.25, 300) + 2.5 * (np.arange(300) % 20 == 0)
    return clicks(logits, rng.integers(20, 600, 300), rng)


@cache
def trials():
    """Estimates for three arms in each of twelve tests, with a covariate."""
    rng = np.random.default_rng(0)
    test, dose = np.repeat(np.arange(12), 3), rng.normal(size=36)
    se = rng.uniform(0.3, 1.2, 36)
    truth = 5 + rng.normal(0, 1, 12)[test] + 0.5 * dose + rng.normal(0, 0.4, 36)
    arms = {"test": test, "arm": list("ABC") * 12, "dose": dose}
    return pd.DataFrame(arms | {"y": rng.normal(truth, se), "se": se})


class NormalHierarchy:
    """Given the two sds, everything is jointly Normal. Those sds are summed over on a grid."""

    def __init__(self, table, mean_sd, slope_sd, sd_scale):
        same = table["test"].to_numpy()[:, None] == table["test"].to_numpy()
        dose, y = (table["dose"] - table["dose"].mean()).to_numpy(), table["y"].to_numpy()
        grid = (np.arange(70) + 0.5) * 0.05
        self.tau, self.parent_sd = (x.ravel() for x in np.meshgrid(grid / 2, grid))
        prior = mean_sd**2 + slope_sd**2 * np.outer(dose, dose)
        prior = prior + self.parent_sd[:, None, None] ** 2 * same
        prior = prior + self.tau[:, None, None] ** 2 * np.eye(len(y))
        total = prior + np.diag(table["se"] ** 2)
        inverse = np.linalg.inv(total)
        pull = inverse @ (y - y.mean())
        logs = -(np.linalg.slogdet(total)[1] + pull @ (y - y.mean())) / 2
        logs += stats.halfnorm(scale=sd_scale).logpdf([self.tau, self.parent_sd]).sum(axis=0)
        self.weights = special.softmax(logs)
        self.means = y.mean() + np.matvec(prior, pull)
        self.covariances = prior - prior @ inverse @ prior
        self.slopes = slope_sd**2 * pull @ dose

    def cdf(self, contrasts, at):
        """Of each row of `contrasts` times the groups' true values."""
        sds = np.sqrt(np.einsum("ci,gij,cj->gc", contrasts, self.covariances, contrasts))
        return self.weights @ special.ndtr((at - self.means @ contrasts.T) / sds)

    def draws(self, count):
        rng = np.random.default_rng(0)
        counts = rng.multinomial(count, self.weights)
        parts = zip(self.means, self.covariances, counts, strict=True)
        return np.vstack(
            [rng.multivariate_normal(m, c, n, method="cholesky") for m, c, n in parts if n]
        )


def two_betas(table, result, count=3000):
    """Plain importance sampling, from a wide t around the result's draws. It gives the weights,
    the hyperparameters, each group's chance of the second Beta, and its two posteriors."""
    values = result.draws.sample.values.reshape(-1, 5)
    is_share = np.array([1, 1, 0, 0, 1], bool)
    free = np.where(is_share, special.logit(values), np.log(values))
    proposal = stats.multivariate_t(free.mean(axis=0), 1.2 * np.cov(free.T), df=8, seed=0)
    free = proposal.rvs(count)
    values = np.where(is_share, special.expit(free), np.exp(free))
    logs = -proposal.logpdf(free)
    for u, clause in zip(free.T, result.record["inputs"]["hyperprior"].split("; "), strict=False):
        numbers = [float(x.split("=")[1].rstrip(")")) for x in clause.split("(")[1].split(", ")]
        is_half = "HalfNormal" in clause
        logs += (
            stats.halfnorm(0, *numbers).logpdf(np.exp(u)) + u
            if is_half
            else stats.norm(*numbers).logpdf(u)
        )
    means, spreads = values[:, None, :2], values[:, None, 2:4]
    a, b = 1 / (spreads**2 * (1 - means)), 1 / (spreads**2 * means)
    k, n = table[["k"]].to_numpy(), table[["n"]].to_numpy()
    parts = special.betaln(a + k, b + n - k) - special.betaln(a, b)
    parts += np.log(np.column_stack([1 - values[:, 4], values[:, 4]]))[:, None]
    weights = special.softmax(logs + special.logsumexp(parts, axis=-1).sum(axis=1))
    return weights, values, special.softmax(parts, axis=-1), stats.beta(a + k, b + n - k)
