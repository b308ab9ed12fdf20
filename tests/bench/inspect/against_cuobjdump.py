#!/usr/bin/env python3
"""Times `warpstat inspect` beside `cuobjdump -res-usage` on NVIDIA's libraries, on two cores."""

import argparse
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "end_to_end"))
from harness import TOOLKIT, WARPSTAT, vendor

# Each library, and how many times less memory than cuobjdump warpstat must use on it.
LIBRARIES = {"cublas": 3, "cusparse": 3, "cublasLt": 3, "nccl": 2}
LEAST_SPEEDUP = 2


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_mib: float


def measure(command):
    started = time.perf_counter()
    child = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    if status != 0:
        sys.exit(f"{command[0]} failed on {command[-1]}")
    seconds = time.perf_counter() - started
    return Cost(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def compare(library, rounds):
    """The tools take turns, and each keeps its fastest run, which had the file in the cache."""
    commands = [
        [vendor("binary-tools/bin/cuobjdump"), "-res-usage", library],
        [WARPSTAT, "inspect", library],
    ]
    runs = [[measure(command) for command in commands] for _ in range(rounds)]
    return [min(side) for side in zip(*runs)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--libraries", type=Path, default=TOOLKIT / "lib64")
    options = parser.parse_args()
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    print("| library | cuobjdump: s, CPU s, MiB | warpstat: s, CPU s, MiB | speed | memory |")
    print("|---|--:|--:|--:|--:|")
    short = False
    for name, least_saving in LIBRARIES.items():
        library = options.libraries / f"lib{name}.so"
        if not library.exists():
            print(f"| {name} | not installed | | | |")
            continue
        theirs, ours = compare(library, options.rounds)
        speedup, saving = theirs.seconds / ours.seconds, theirs.peak_mib / ours.peak_mib
        short |= speedup < LEAST_SPEEDUP or saving < least_saving
        sides = " | ".join("{:.2f}, {:.2f}, {:.0f}".format(*side) for side in (theirs, ours))
        print(f"| {name} | {sides} | {speedup:.1f}x | 1/{saving:.1f} |", flush=True)
    return int(short)


if __name__ == "__main__":
    sys.exit(main())
