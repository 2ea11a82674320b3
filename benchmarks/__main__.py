"""Runs each GROUP or GROUP:TABLE in a process of its own, so that none inherits another's threads."""

import subprocess
import sys

GROUPS = (
    "reading",
    "frameworks",
    "compiling",
    "simulating",
    "sampling",
    "wide",
    "training",
    "gan",
    "qsvm",
    "fusion",
    "fitting",
    "advice",
    "cluster",
    "interfaces",
)

USUAL = [
    group for group in GROUPS if group != "wide"
]  # whose peers need an environment of their own

jobs = [argument.split(":") for argument in sys.argv[1:] or USUAL]
if any(group not in GROUPS for group, *_ in jobs):
    sys.exit(f"Choose from: {', '.join(GROUPS)}.")
for group, *tables in jobs:
    if code := subprocess.call([sys.executable, "-m", f"benchmarks.{group}", *tables]):
        sys.exit(code)
