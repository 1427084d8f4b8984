"""Usage: python benchmarks/truth [COUNT] [--seeds 3,17] [--start N] [--workers N]"""

import sys
from pathlib import Path

if __name__ == "__main__":
    sys.path[0] = str(Path(__file__).resolve().parents[1])  # for `truth` and `timing`
    from truth.report import main

    sys.exit(main())
