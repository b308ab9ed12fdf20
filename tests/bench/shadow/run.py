"""How close simulating beside the GPU comes. Runs against the test double.

python3 tests/bench/shadow/run.py accuracy [CASE...]    each hardware case against a full simulation
"""

import csv
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "end_to_end"))
import harness  # noqa: E402

COMPARED = [
    "shared_load_conflicts",
    "shared_store_conflicts",
    "shared_load_wavefronts",
    "global_load_sectors",
    "global_store_sectors",
]
TOLERANCE_PERCENT = 2
PATIENT = {"WARPSTAT_BUDGET_MS": "600000", "WARPSTAT_DEADLINE_MS": "300000"}


def profile(flags, command, environment):
    """The program's output, and the report's kernels."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "profile.db"
        done = subprocess.run(
            [harness.WARPSTAT, "run", "--quiet", "-o", path, *flags, "--", *command],
            env={**os.environ, **PATIENT, **environment},
            capture_output=True,
            text=True,
        )
        report = subprocess.check_output([harness.WARPSTAT, "report", path, "--format", "json"])
        return done.stdout, json.loads(report)["kernels"]


def beside_double(*command, arch="sm_90"):
    flags = ["--cupti", harness.DOUBLE / "libcupti.so.13"]
    behaviours = ["deny-counters", "skip-kernels", "arch=" + arch[len("sm_") :]]
    return profile(flags, command, harness.double_environment(*behaviours))


def dram_bytes(figures):
    """The low end of the range, the estimate, and the high end."""
    guess = figures["dram_read_bytes"] + figures["dram_write_bytes"]
    return figures.get("dram_bytes_low") or guess, guess, figures.get("dram_bytes_high") or guess


def error_percent(value, truth):
    if value is None or (value and not truth):
        return float("inf")
    return abs(value - truth) / truth * 100 if truth else 0


def accuracy(*cases):
    worst = 0
    print("case                 largest error  DRAM bytes: sampled / full, and range holds full")
    with (harness.HARDWARE / "measured.csv").open(newline="") as file:
        archs = {row["case"]: row["arch"] for row in csv.DictReader(file)}
    for case in cases or archs:
        arch = archs[case]
        program = harness.nvcc(
            harness.HARDWARE / f"{case}.cu", f"-arch={arch}", "-O2", "-cudart", "shared"
        )
        sampled = harness.values(beside_double(program, arch=arch)[1][0])
        installed = {"LD_LIBRARY_PATH": str(harness.TOOLKIT / "lib64")}
        full = harness.values(profile(["--simulate"], [program], installed)[1][0])
        error = max(error_percent(sampled[key], full[key]) for key in COMPARED)
        worst = max(worst, error)
        line = f"{case:20} {error:12.2f}%"
        if sampled["dram_read_bytes"] is not None:
            (low, guess, high), truth = dram_bytes(sampled), dram_bytes(full)[1]
            line += f"  {guess / truth:6.3f}  {'yes' if low <= truth <= high else 'NO'}"
        print(line, flush=True)
    return worst > TOLERANCE_PERCENT


if __name__ == "__main__":
    modes = {"accuracy": accuracy}
    sys.exit(modes[sys.argv[1]](*sys.argv[2:]) if modes.keys() & sys.argv[1:2] else __doc__)
