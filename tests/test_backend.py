"""The compiled density, which rests on private interfaces, under any settings."""

import os
import shutil
import subprocess
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pymc as pm
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import bayescheck as bc
from bayescheck.analysis.backend.read_model import read_model

COIN = ["fit", "bernoulli", "--successes", "7", "--trials", "10", "--prior", "Beta(4, 4)"]


@pytest.mark.slow
def test_the_compiled_density_and_gradient_are_pymcs():
    with pm.Model() as model:
        weights = pm.Dirichlet("weights", [1, 2, 3])
        scale, shift = pm.HalfNormal("scale", 2), pm.Uniform("shift", -1, 4, shape=2)
        pm.Multinomial("counts", 9, weights, observed=[2, 3, 4])
        pm.StudentT("y", 4, mu=shift, sigma=scale, observed=[0.3, 2.2])
    density = read_model(model).density
    logp, dlogp = model.compile_logp(), model.compile_dlogp()
    natural = model.compile_logp(jacobian=False)
    for free in np.random.default_rng(0).normal(size=(5, 5)):
        point = dict(zip(model.initial_point(), (free[:2], free[2], free[3:]), strict=True))
        height, gradient = density.log_and_gradient(free)
        assert height[0] == pytest.approx(logp(point), rel=1e-12)
        assert gradient[0] == pytest.approx(dlogp(point), rel=1e-10)
        assert density.natural.log(free)[0] == pytest.approx(natural(point), rel=1e-12)


def test_a_fit_uses_nothing_that_is_deprecated():
    with warnings.catch_warnings():
        warnings.simplefilter("error", FutureWarning)
        warnings.simplefilter("error", DeprecationWarning)
        assert bc.fit("poisson", [3], prior="Weibull(2, 3)", seed=1).verdict == "agree"


@pytest.mark.slow
def test_a_run_leaves_no_temporary_files(cli, tmp_path):
    assert cli(*COIN, env=os.environ | {"TMPDIR": str(tmp_path)}).returncode == 0
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
@pytest.mark.parametrize("flags", ["floatX=float32", "numba__cache=False"])
def test_pytensors_settings_change_nothing(cli, flags):
    done = cli(*COIN, "--seed", 1, env=os.environ | {"PYTENSOR_FLAGS": flags})
    assert (done.returncode, done.stdout) == (0, cli(*COIN, "--seed", 1).stdout)


@pytest.mark.slow
@pytest.mark.skipif(os.name != "posix", reason="uses a file in a folder's place")
def test_it_runs_with_nowhere_to_keep_a_cache(tmp_path):
    """A file where a folder is wanted stops even the superuser from writing there."""
    package = tmp_path / "bayescheck"
    ignored = shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(bc.__file__).parent, package, ignore=ignored)
    (package / "analysis" / "backend" / "__pycache__").touch()
    (home := tmp_path / "home").touch()
    settings = {"HOME": str(home), "XDG_CACHE_HOME": str(home), "PYTHONPATH": str(tmp_path)}
    command = [sys.executable, "-m", "bayescheck", *COIN]
    done = subprocess.run(command, capture_output=True, text=True, env=settings, check=False)
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.slow
def test_arviz_is_not_imported_for_a_fit_and_still_serves_nutpie():
    script = """
import sys, bayescheck as bc, pymc as pm
bc.fit("poisson", [3], seed=1)
assert "arviz" not in sys.modules
with pm.Model():
    pm.Normal("x")
    assert pm.sample(50, tune=50, nuts_sampler="nutpie", progressbar=False).posterior["x"].size
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_fits_on_several_threads_give_blas_its_threads_back():
    with threadpool_limits(2, "blas"), ThreadPoolExecutor(4) as pool:
        before = threadpool_info()
        list(pool.map(lambda k: bc.fit("poisson", [k], seed=k), range(1, 9)))
        assert all(library in threadpool_info() for library in before)
