"""The command line: a thin layer over the Python API."""

import gc
import os
import signal
import sys
import traceback
import warnings
from contextlib import suppress

CRASHED = 70
"""Python's own status for a crash is 1, which here means `disagree`."""


def main() -> None:
    """Run as a whole process. One short run gains nothing from collecting garbage or from
    unloading its libraries at the end, and those cost more than the fit itself."""
    gc.disable()
    warnings.simplefilter("ignore")
    # Models are compiled by Numba, so PyTensor need not look for a C compiler, or miss one.
    os.environ["PYTENSOR_FLAGS"] = f"cxx=,{os.environ.get('PYTENSOR_FLAGS', '')}"
    if hasattr(signal, "SIGPIPE"):
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    from bayescheck.cli.commands import app

    status = 0
    try:
        app(prog_name="bayescheck")
    except SystemExit as stop:
        status = stop.code if isinstance(stop.code, int) else CRASHED
    except KeyboardInterrupt:
        status = 130
    except Exception:
        traceback.print_exc()
        status = CRASHED
    for stream in filter(None, (sys.stdout, sys.stderr)):
        with suppress(OSError):  # A result that could not be printed has been reported.
            stream.flush()
    os._exit(status)
