"""Standard results of conjugate and other tractable models, each with one planted slip.

A slip is the text to replace and its replacement. `hint` is a phrase that its hint must contain;
None where the slip is not one that has a hint.
"""

import ast
from dataclasses import dataclass, replace

import bayescheck as bc
from bayescheck.analysis.formulas.steps import Steps
from bayescheck.models import formula


@dataclass(frozen=True)
class Result:
    name: str
    family: str
    prior: str | None
    claim: str
    slip: tuple[str, str]
    hint: str | None
    let: str = ""
    where: str | None = None

    def check(self, seed, slipped=False):
        claim, let = self.claim, self.let
        if slipped:
            assert (claim + let).count(self.slip[0]) == 1
            claim, let = (text.replace(*self.slip) for text in (claim, let))
        options = {"prior": self.prior, "where": self.where, "let": let, "seed": seed}
        return bc.check(self.family, claims=claim, **options).claims[0]


BETA, GAMMA = "Beta(a, b)", "Gamma(a, b)"
MEAN, VARIANCE = "Normal(m, tau)", "sigma^2 ~ InverseGamma(a, b)"
NIG, NORMAL_GAMMA = "NormalInverseGamma(m, lam, a, b)", "NormalGamma(m, lam, a, b)"
SEMI = "mu ~ Normal(m, tau); 1/sigma^2 ~ Gamma(a, b)"
JEFFREYS = "mu ~ Flat(); sigma^2 ~ 1/sigma^2"
DIRICHLET = "Dirichlet(a, b, c)"

COUNTS = "A = a + k; B = b + n - k"
SQUARES = "S = ss + n*(mean_x - mu)^2"
UPDATE = "v = 1/(1/tau^2 + n/sigma^2); c = v*(m/tau^2 + sum_x/sigma^2)"
JOINT = "L = lam + n; M = (lam*m + sum_x)/L; A = a + n/2; B = b + ss/2 + lam*n*(mean_x - m)^2/(2*L)"
SAMPLE = "s2 = ss/(n - 1)"

RESULTS = [
    # Successes in trials
    Result("coin posterior", "bernoulli", BETA, "posterior = Beta(A, B)", ("a + k", "a + k - 1"), "off-by-one", COUNTS),
    Result("mean as a weighted average", "bernoulli", BETA, "mean = w*k/n + (1 - w)*a/(a + b)", ("1 - w", "1 + w"), "sign", "w = n/(n + a + b)"),
    Result("rule of succession", "bernoulli", None, "predictive = Bernoulli((k + 1)/(n + 2))", ("n + 2", "n + 3"), "off-by-one"),
    Result("coin mode", "bernoulli", BETA, "map = (A - 1)/(A + B - 2)", ("(A - 1)/(A + B - 2)", "A/(A + B)"), "posterior mean", COUNTS, "a > 1 and b > 1"),
    Result("coin variance by moments", "bernoulli", BETA, "var = beta(A + 2, B)/beta(A, B) - (beta(A + 1, B)/beta(A, B))^2", ("var", "sd"), "posterior variance", COUNTS),
    Result("normalised coin density", "bernoulli", BETA, "density = gamma(A + B)/(gamma(A)*gamma(B))*theta^(A - 1)*(1 - theta)^(B - 1)", ("(B - 1)", "B"), "off-by-one", COUNTS),
    Result("coin by mean and size", "bernoulli", "Beta(a, b)", "posterior = Beta(mu=(s*m + k)/(s + n), nu=s + n)", ("nu=s + n", "nu=s + n + 1"), "off-by-one", "s = a + b; m = a/s"),
    Result("all heads median", "bernoulli", None, "median = 0.5^(1/(n + 1))", ("n + 1", "n + 2"), "off-by-one", "", "k == n"),
    Result("mean odds", "bernoulli", BETA, "mean[theta/(1 - theta)] = A/(B - 1)", ("(B - 1)", "B"), "function of the mean", COUNTS),
    Result("odds posterior", "bernoulli", BETA, "posterior[theta/(1 - theta)] = BetaPrime(A, B)", ("BetaPrime", "Beta"), "wrong scale", COUNTS),
    Result("mean log odds", "bernoulli", BETA, "mean[logit(theta)] = digamma(A) - digamma(B)", ("digamma(A) - digamma(B)", "log(A/B)"), "function of the mean", COUNTS),
    Result("log odds variance", "bernoulli", BETA, "var[log(theta/(1 - theta))] = trigamma(A) + trigamma(B)", (") + tri", ") - tri"), "sign", COUNTS),
    Result("log odds mode", "bernoulli", BETA, "map[logit(theta)] = log(A/B)", ("A/B", "(A - 1)/(B - 1)"), "Jacobian", COUNTS, "a > 1 and b > 1"),
    Result("failure rate", "bernoulli", BETA, "posterior[1 - theta] = Beta(B, A)", ("Beta(B, A)", "Beta(A, B)"), "wrong scale", COUNTS),
    Result("mean of the variance of a toss", "bernoulli", BETA, "mean[theta*(1 - theta)] = A*B/((A + B)*(A + B + 1))", (" + B + 1", " + B"), "function of the mean", COUNTS),
    Result("sequence evidence", "bernoulli", BETA, "log_evidence = lbeta(A, B) - lbeta(a, b)", ("= lbeta", "= lchoose(n, k) + lbeta"), "binomial coefficient", COUNTS),
    Result("count evidence", "binomial", BETA, "evidence = choose(n, k)*beta(A, B)/beta(a, b)", ("choose(n, k)*", ""), "constant was left out", COUNTS),
    Result("Bayes' billiard table", "binomial", None, "evidence = 1/(n + 1)", ("n + 1", "n + 2"), "off-by-one"),
    Result("beta-binomial predictive", "binomial", BETA, "predictive = BetaBinomial(new_trials, A, B)", ("BetaBinomial(new_trials, A, B)", "Binomial(new_trials, A/(A + B))"), "plug-in", COUNTS),
    Result("beta-binomial in full", "binomial", BETA, "predictive = choose(new_trials, x)*beta(A + x, B + new_trials - x)/beta(A, B)", ("trials - x", "trials + x"), "sign", COUNTS),
    Result("logit-normal prior", "bernoulli", "LogitNormal(m, s)", "density = theta^k*(1 - theta)^(n - k)*phi((logit(theta) - m)/s)/(theta*(1 - theta))", ("/(theta*(1 - theta))", ""), "Jacobian"),
    Result("mixture of Betas", "bernoulli", "w*Beta(a, b) + (1 - w)*Beta(c, d)", "posterior = u/(u + v)*Beta(a + k, b + n - k) + v/(u + v)*Beta(c + k, d + n - k)", ("/beta(a, b)", ""), None, "u = w*beta(a + k, b + n - k)/beta(a, b); v = (1 - w)*beta(c + k, d + n - k)/beta(c, d)"),
    Result("mean under a mixture", "bernoulli", "w*Beta(a, b) + (1 - w)*Beta(c, d)", "mean = (u*(a + k)/(a + b + n) + v*(c + k)/(c + d + n))/(u + v)", ("(u + v)", "(u - v)"), "sign", "u = w*beta(a + k, b + n - k)/beta(a, b); v = (1 - w)*beta(c + k, d + n - k)/beta(c, d)"),
    Result("geometric posterior", "geometric", BETA, "posterior = Beta(a + n, b + sum_x - n)", ("x - n", "x + n"), "sign"),
    Result("geometric MLE", "geometric", None, "mle = 1/mean_x", ("1/mean_x", "1/(mean_x + 1)"), "off-by-one"),
    Result("negative binomial mean", "negative-binomial", BETA, "mean = (a + n*size)/(a + b + n*size + sum_x)", ("(a + n*size)/", "(a + n*size - 1)/"), "off-by-one"),
    # Counts and lifetimes
    Result("Poisson posterior", "poisson", GAMMA, "posterior = Gamma(a + sum_x, b + n)", ("b + n", "1/(b + n)"), "rate in place of a scale"),
    Result("Poisson with a scale", "poisson", "Gamma(a, 1/s)", "mean = (a + sum_x)*s/(n*s + 1)", ("*s/(n*s + 1)", "/(n + s)"), "rate in place of a scale"),
    Result("Poisson with exposure", "poisson", GAMMA, "posterior = Gamma(a + k, b + exposure)", ("exposure", "exposure^2/n"), None),
    Result("Poisson as chi-squared", "poisson", GAMMA, "posterior[2*(b + n)*rate] = ChiSquared(2*(a + k))", ("ChiSquared(2*(a + k))", "ChiSquared(a + k)"), "factor of 2"),
    Result("chance of no events", "poisson", GAMMA, "mean[exp(-rate)] = ((b + n)/(b + n + 1))^(a + k)", ("((b + n)/(b + n + 1))^(a + k)", "exp(-(a + k)/(b + n))"), "function of the mean"),
    Result("mean log rate", "poisson", GAMMA, "mean[log(rate)] = digamma(a + k) - log(b + n)", (" - log", " + log"), "rate in place of a scale"),
    Result("negative binomial predictive", "poisson", GAMMA, "predictive = NegativeBinomial(a + k, (b + n)/(b + n + 1))", ("NegativeBinomial(a + k, (b + n)/(b + n + 1))", "Poisson((a + k)/(b + n))"), "plug-in"),
    Result("predictive for any exposure", "poisson", GAMMA, "predictive = NegativeBinomial(mu=new_exposure*(a + k)/(b + exposure), alpha=a + k)", ("alpha=a + k", "alpha=a + k + 1"), "off-by-one"),
    Result("Poisson evidence", "poisson", GAMMA, "log_evidence = a*log(b) - lgamma(a) + lgamma(a + k) - (a + k)*log(b + n) + log_base", (" + log_base", ""), "constant was left out"),
    Result("one Poisson count", "poisson", GAMMA, "evidence = gamma(a + k)/(gamma(a)*factorial(k))*b^a/(b + 1)^(a + k)", ("factorial(k)", "factorial(k + 1)"), "off-by-one", "", "n == 1"),
    Result("Poisson under Jeffreys", "poisson", None, "mean = (k + 1/2)/n", ("k + 1/2", "k"), "MLE"),
    Result("exponential posterior", "exponential", GAMMA, "posterior = Gamma(a + n, b + sum_x)", ("a + n", "a + n/2"), "stray factor of 2"),
    Result("mean lifetime", "exponential", GAMMA, "mean[1/rate] = (b + sum_x)/(a + n - 1)", ("n - 1", "n"), "function of the mean"),
    Result("likeliest lifetime", "exponential", GAMMA, "map[1/rate] = (b + sum_x)/(a + n + 1)", ("n + 1", "n - 1"), "Jacobian"),
    Result("prior on the lifetime", "exponential", "1/rate ~ InverseGamma(a, b)", "posterior = InverseGamma(a + n, b + sum_x)", ("a + n", "a + n + 1"), "off-by-one"),
    Result("Lomax predictive", "exponential", GAMMA, "predictive = Lomax(a + n, b + sum_x)", ("Lomax(a + n, b + sum_x)", "Exponential((a + n)/(b + sum_x))"), "plug-in"),
    Result("Lomax in full", "exponential", GAMMA, "predictive = (a + n)*(b + sum_x)^(a + n)/(b + sum_x + x)^(a + n + 1)", ("n + 1", "n"), "off-by-one"),
    Result("exponential evidence", "exponential", GAMMA, "evidence = b^a*gamma(a + n)/(gamma(a)*(b + sum_x)^(a + n))", ("gamma(a + n)", "gamma(a + n + 1)"), "off-by-one"),
    Result("gamma rate", "gamma", GAMMA, "sd = sqrt(a + n*shape)/(b + sum_x)", ("n*shape", "n"), None),
    # A Normal mean
    Result("precisions add", "normal", MEAN, "precision = 1/tau^2 + n/sigma^2", ("precision", "var"), "precision"),
    Result("Normal update", "normal", MEAN, "posterior = Normal(c, sqrt(v))", ("sqrt(v)", "v"), "variance in place of an sd", UPDATE),
    Result("Kalman gain", "normal", MEAN, "posterior = Normal(m + K*(mean_x - m), sqrt((1 - K)*tau^2))", ("+ sigma^2/n", "+ sigma/n"), "sd in place of a variance", "K = tau^2/(tau^2 + sigma^2/n)"),
    Result("prior by its precision", "normal", "Normal(mu=m, tau=p)", "posterior = Normal(mu=(p*m + r*sum_x)/(p + n*r), tau=p + n*r)", ("r = 1/sigma^2", "r = sigma^2"), "rate in place of a scale", "r = 1/sigma^2"),
    Result("completing the square", "normal", MEAN, "density = exp(-(sum_x2 - 2*mu*sum_x + n*mu^2)/(2*sigma^2) - (mu^2 - 2*mu*m + m^2)/(2*tau^2))", ("(2*tau^2)", "tau^2"), "factor of 2"),
    Result("Normal median", "normal", MEAN, "median = c", ("m/tau^2", "m/tau"), "sd in place of a variance", UPDATE),
    Result("pivot", "normal", "Flat()", "posterior[sqrt(n)*(mu - mean_x)/sigma] = Normal(0, 1)", ("(0, 1)", "(0, 2)"), "off-by-one"),
    Result("Normal predictive", "normal", MEAN, "predictive = Normal(c, sqrt(v + sigma^2))", ("v + sigma", "sigma"), "plug-in", UPDATE),
    Result("Normal evidence", "normal", MEAN, "log_evidence = -n/2*log(2*pi*sigma^2) + log(v/tau^2)/2 - sum_x2/(2*sigma^2) - m^2/(2*tau^2) + c^2/(2*v)", ("c^2/(2*v)", "c^2/v"), "factor of 2", UPDATE),
    Result("log-normal median", "lognormal", "Flat()", "mean[exp(mu)] = exp(mean_log_x + sigma^2/(2*n))", (" + sigma^2/(2*n)", ""), "function of the mean"),
    Result("log-normal posterior", "lognormal", "Flat()", "posterior[exp(mu)] = LogNormal(mean_log_x, sigma/sqrt(n))", ("sigma/sqrt(n)", "sigma^2/n"), "variance in place of an sd"),
    Result("lasso", "normal", "Laplace(0, b)", "map = sign(mean_x)*max(abs(mean_x) - sigma^2/(n*b), 0)", ("(n*b)", "(2*n*b)"), "stray factor of 2"),
    Result("positive mean by erf", "normal", "HalfFlat()", "mean = mean_x + s*sqrt(2/pi)*exp(-z^2/2)/(1 + erf(z/sqrt(2)))", ("-z^2/2", "-z^2"), "factor of 2", "s = sigma/sqrt(n); z = mean_x/s"),
    Result("bounded mean", "normal", "Uniform(0, u)", "posterior = TruncatedNormal(mean_x, sigma/sqrt(n), lower=0, upper=u)", ("upper=u", "upper=2*u"), "stray factor of 2"),
    # A Normal variance
    Result("variance posterior", "normal", VARIANCE, "posterior = InverseGamma(a + n/2, b + S/2)", ("n/2", "n"), "factor of 2", SQUARES),
    Result("variance mean", "normal", VARIANCE, "mean[sigma^2] = (2*b + S)/(2*a + n - 2)", ("sigma^2", "sigma"), "wrong scale", SQUARES),
    Result("sd mode", "normal", VARIANCE, "map[sigma] = sqrt((2*b + S)/(2*a + n + 1))", ("n + 1", "n + 2"), "Jacobian", SQUARES),
    Result("sd density", "normal", VARIANCE, "density[sigma] = sigma^(-2*a - n - 1)*exp(-(2*b + S)/(2*sigma^2))", ("n - 1", "n - 2"), "Jacobian", SQUARES),
    Result("variance of the variance", "normal", VARIANCE, "var[sigma^2] = (b + S/2)^2/((a + n/2 - 1)^2*(a + n/2 - 2))", ("n/2 - 2", "n/2 - 1"), "off-by-one", SQUARES),
    Result("precision posterior", "normal", "1/sigma^2 ~ Gamma(a, b)", "posterior[1/sigma^2] = Gamma(a + n/2, b + S/2)", ("1/sigma^2", "sigma^2"), "wrong scale", SQUARES),
    Result("precision mode", "normal", "precision ~ Gamma(a, b)", "map[precision] = max(a + n/2 - 1, 0)/(b + S/2)", ("n/2 - 1", "n/2 + 1"), "Jacobian", SQUARES),
    Result("scaled inverse chi-squared", "normal", "ScaledInverseChiSquared(nu, s2)", "posterior[sigma^2] = ScaledInverseChiSquared(nu + n, (nu*s2 + S)/(nu + n))", ("(nu + n, ", "(nu + n - 1, "), "off-by-one", SQUARES),
    Result("t predictive, known mean", "normal", VARIANCE, "predictive = StudentT(2*a + n, mu, sqrt((2*b + S)/(2*a + n)))", ("StudentT(2*a + n,", "StudentT(a + n,"), "factor of 2", SQUARES),
    # Both
    Result("variance MLE", "normal", None, "mle[sigma^2] = (sum_x2 - sum_x^2/n)/n", ("/n)/n", "/n)/(n - 1)"), "off-by-one"),
    Result("t marginal", "normal", JEFFREYS, "posterior[mu] = StudentT(n - 1, mean_x, sqrt(s2/n))", ("StudentT(n - 1", "StudentT(n"), "off-by-one", SAMPLE),
    Result("t kernel", "normal", JEFFREYS, "density[mu] = (1 + n*(mu - mean_x)^2/ss)^(-n/2)", ("(-n/2)", "(-(n + 1)/2)"), "off-by-one"),
    Result("chi-squared pivot", "normal", JEFFREYS, "posterior[(n - 1)*s2/sigma^2] = ChiSquared(n - 1)", ("Squared(n - 1)", "Squared(n)"), "off-by-one", SAMPLE),
    Result("joint density in the variance", "normal", JEFFREYS, "density = sigma^(-n - 2)*exp(-((n - 1)*s2 + n*(mean_x - mu)^2)/(2*sigma^2))", ("(2*sigma^2)", "sigma^2"), "factor of 2", SAMPLE),
    Result("mean of sigma", "normal", None, "mean[sigma] = sqrt(ss/2)*gamma((n - 2)/2)/gamma((n - 1)/2)", ("sqrt(ss/2)*gamma((n - 2)/2)/gamma((n - 1)/2)", "sqrt(ss/(n - 3))"), "function of the mean"),
    Result("t predictive", "normal", None, "predictive = StudentT(n - 1, mean_x, sqrt(s2*(1 + 1/n)))", ("StudentT(n - 1, mean_x, sqrt(s2*(1 + 1/n)))", "Normal(mean_x, sqrt(ss/n))"), "plug-in", SAMPLE),
    Result("Normal-Gamma update", "normal", NORMAL_GAMMA, "posterior = NormalGamma(M, L, A, B)", ("(2*L)", "L"), "factor of 2", JOINT),
    Result("Normal-inverse-chi-squared", "normal", "NormalInverseChiSquared(m, kappa, nu, s0)", "posterior = NormalInverseChiSquared((kappa*m + n*mean_x)/(kappa + n), kappa + n, nu + n, (nu*s0 + (n - 1)*s2 + kappa*n/(kappa + n)*(mean_x - m)^2)/(nu + n))", ("(n - 1)*s2", "n*s2"), "off-by-one", SAMPLE),
    Result("joint mode of the variance", "normal", NIG, "map[sigma^2] = B/(A + 3/2)", ("3/2", "1"), "marginal mode", JOINT),
    Result("marginal mode of the variance", "normal", NIG, "marginal_mode[sigma^2] = B/(A + 1)", ("A + 1", "A + 3/2"), "joint mode", JOINT),
    Result("marginal of the precision", "normal", NORMAL_GAMMA, "posterior[precision] = Gamma(A, B)", ("a + n/2", "a + (n + 1)/2"), "off-by-one", JOINT),
    Result("variance of mu", "normal", NIG, "var[mu] = B/(L*(A - 1))", ("(A - 1)", "A"), "off-by-one", JOINT),
    Result("joint density in the precision", "normal", NORMAL_GAMMA, "density[mu, t] = t^(A - 1/2)*exp(-t*(B + L*(mu - M)^2/2))", ("A - 1/2", "A + 3/2"), "Jacobian", f"t = 1/sigma^2; {JOINT}"),
    Result("Normal-Gamma evidence", "normal", NORMAL_GAMMA, "evidence = gamma(A)/gamma(a)*b^a/B^A*sqrt(lam/L)*(2*pi)^(-n/2)", ("*(2*pi)^(-n/2)", ""), "constant was left out", JOINT),
    Result("Normal-Gamma predictive", "normal", NORMAL_GAMMA, "predictive = StudentT(nu=2*A, mu=M, lam=A*L/(B*(L + 1)))", ("2*A", "A"), "factor of 2", JOINT),
    Result("mu given sigma", "normal", NIG, "posterior[mu | sigma^2] = Normal(M, sigma/sqrt(L))", ("sigma/sqrt(L)", "sigma^2/L"), "variance in place of an sd", JOINT),
    Result("variance given mu", "normal", NIG, "posterior[sigma^2 | mu] = InverseGamma(a + (n + 1)/2, b + (S + lam*(mu - m)^2)/2)", ("(n + 1)/2, b + (S + lam*(mu - m)^2)/2", "n/2, b + S/2"), "prior of mu", SQUARES),
    Result("Gibbs step for mu", "normal", SEMI, "posterior[mu | sigma] = Normal(c, sqrt(v))", ("n/sigma^2", "n/sigma"), "sd in place of a variance", UPDATE),
    Result("Gibbs step for the precision", "normal", SEMI, "posterior[1/sigma^2 | mu] = Gamma(a + n/2, b + S/2)", ("b + S/2", "1/(b + S/2)"), "rate in place of a scale", SQUARES),
    # Categories
    Result("Dirichlet update", "multinomial", DIRICHLET, "posterior = Dirichlet(a + k1, b + k2, c + k3)", ("c + k3", "c + k3 + 1"), "off-by-one"),
    Result("Dirichlet marginal", "multinomial", DIRICHLET, "posterior[theta2] = Beta(b + k2, a + c + n - k2)", ("n - k2", "n + k2"), "sign"),
    Result("Dirichlet mode", "multinomial", DIRICHLET, "map[theta1] = (a + k1 - 1)/(a + b + c + n - 3)", ("n - 3", "n - 2"), "marginal mode", "", "a > 1 and b > 1 and c > 1"),
    Result("add-one smoothing", "categorical", None, "predictive = Categorical([(k1 + 1)/(n + 3), (k2 + 1)/(n + 3), (k3 + 1)/(n + 3)])", ("(k1 + 1)/(n + 3), (k2 + 1)/(n + 3), (k3 + 1)/(n + 3)", "k1/n, k2/n, k3/n"), "plug-in"),
    Result("mean log share", "categorical", DIRICHLET, "mean[log(theta3)] = digamma(c + k3) - digamma(a + b + c + n)", ("c + k3", "c + k3 + 1"), "off-by-one"),
    Result("Dirichlet evidence", "categorical", DIRICHLET, "log_evidence = lgamma(a + b + c) - lgamma(a + b + c + n) + lgamma(a + k1) - lgamma(a) + lgamma(b + k2) - lgamma(b) + lgamma(c + k3) - lgamma(c)", (" - lgamma(c)", " + lgamma(c)"), "sign"),
]  # fmt: skip

IDENTITIES = [
    "(x + 1e25) - 1e25",
    "x * (n + 1e-9) / (n + 1e-9)",
    "(x * n) / n",
    "((x + n)^2 - x^2 - n^2 + 2*x) / (2*n + 2)",
    "1 / (1 / x)",
    "log(exp(x))",
    "logit(expit(x))",
    "sign(x) * sqrt(x^2)",
    "x * gamma(n + 1.5) / gamma(n + 0.5) / (n + 0.5)",
    "x * exp(lbeta(n + 2, 1) + log(n + 2))",
    "x * (1 + erf(-8)) / erfc(8)",
    "x * (Phi(n) + Phi(-n))",
    "x + digamma(n + 2) - digamma(n + 1) - 1 / (n + 1)",
    "max(x, 0) + min(x, 0)",
]
EXPANSIONS = {
    "ss": "sum_x2 - n * mean_x^2",
    "mean_x": "sum_x / n",
    "sum_x": "n * mean_x",
    "k": "n - n * (1 - mean_x)",
}


def rewritten(result, rng):
    """The same claim, with a few of its parts put in forms that floats cannot follow."""
    left, right = result.claim.split(" = ", 1)
    tree = Steps.parse([result.let]).written_out(formula.parse_tree(right))
    if result.family != "lognormal":
        expansions = {name: formula.parse_tree(text) for name, text in EXPANSIONS.items()}
        tree = formula.substituted(
            tree, {k: x for k, x in expansions.items() if rng.random() < 0.7}
        )
    for _ in range(2):
        calls = [node.func for node in ast.walk(tree) if isinstance(node, ast.Call)]
        names = [x for x in ast.walk(tree) if isinstance(x, ast.Name) and x not in calls]
        numbers = [x for x in ast.walk(tree) if isinstance(x, ast.BinOp) and is_numeric(x)]
        part = rng.choice(names + numbers or [None])
        identity = formula.substituted(formula.parse_tree(rng.choice(IDENTITIES)), {"x": part})
        tree = formula.rewritten(tree, {part: identity}.get)
    claim = f"{left} = {formula.shown(tree)}"
    return (
        replace(result, claim=claim) if len(claim) <= formula.MAX_LENGTH else rewritten(result, rng)
    )


def is_numeric(tree):
    calls = [node.func.id for node in ast.walk(tree) if isinstance(node, ast.Call)]
    return set(calls) <= set(formula.FUNCTIONS)
