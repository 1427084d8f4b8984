"""All that imports PyMC, PyTensor, Numba or nutpie, and every private interface that is used."""

import os
import sys
import tempfile
from importlib import import_module
from pathlib import Path


def _import_without_a_cache() -> None:
    """PyTensor insists on making its cache folder, even with the cache off, so it is lent one."""
    with tempfile.TemporaryDirectory() as folder:
        flags = os.environ.get("PYTENSOR_FLAGS", "")
        os.environ["PYTENSOR_FLAGS"] = f"base_compiledir={folder},numba__cache=False,cxx=,{flags}"
        import_module("pytensor.link.numba.cache")
        os.environ["PYTENSOR_FLAGS"] = flags


def _has_a_cache() -> bool:
    home = Path.home()
    named = "base_compiledir" in os.environ.get("PYTENSOR_FLAGS", "")
    folder = home / ".pytensor" if (home / ".pytensor").is_dir() else home
    return (
        named
        or (home / ".pytensorrc").is_file()
        or (folder.is_dir() and os.access(folder, os.W_OK))
    )


if "pytensor" not in sys.modules and not _has_a_cache():
    _import_without_a_cache()
