"""Times `ptoc verify` against `xdsl-opt` on a five-line file.

python -m tools.benchmark_verify [BEFORE AFTER...]   # default: the reference histogram's rewrites
"""

import argparse
import sys
from pathlib import Path

from tools.startup import SCRIPTS, SHARED, compare

HISTOGRAM = SHARED / "dead-parts/expert-token-hist-256"
MOST_RATIO = 5


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("files", nargs="*", type=Path, help="BEFORE, then each AFTER")
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--xdsl-opt", default=SCRIPTS / "xdsl-opt", help="one to compare against")
    options = parser.parse_args()
    files = options.files or [HISTOGRAM / "lowered.mlir", *sorted(HISTOGRAM.glob("*-*.mlir"))]
    if len(files) < 2:
        parser.error("name BEFORE and at least one AFTER")
    before, *afters = (path.resolve() for path in files)
    commands = {after.name: [SCRIPTS / "ptoc", "verify", before, after] for after in afters}
    return int(max(compare(commands, options.xdsl_opt, options.repeats)) >= MOST_RATIO)


if __name__ == "__main__":
    sys.exit(main())
