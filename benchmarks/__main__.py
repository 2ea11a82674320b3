"""Runs each named benchmark in a process of its own, so that none inherits another's threads."""

import subprocess
import sys

NAMES = ("compiling", "simulating", "training", "gan", "qsvm", "fusion", "cluster", "interfaces")

for name in sys.argv[1:] or NAMES:
    if name not in NAMES:
        sys.exit(f"Choose from: {', '.join(NAMES)}.")
    subprocess.run([sys.executable, "-m", f"benchmarks.{name}"], check=True)
