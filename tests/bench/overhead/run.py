"""What tracing adds to a launch, beside a CUPTI client that discards its buffers.

    cmake --build build --target bench_overhead

It runs on the test double, so it shows warpstat's own cost. CUPTI's needs a GPU: scripts/gpu-check.
"""

import contextlib
import os
import sqlite3
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

BUILD = Path(sys.argv[1]).resolve()
CUPTI = BUILD / "double/libcupti.so.13"
ROUNDS = 15
MILLION = 1_000_000


class Cost(NamedTuple):
    batch_ns: float
    thread_ns: float
    wall_ns: float
    peak_kib: float


def run(launches, prefix=(), **variables):
    environment = {
        **os.environ,
        "LD_LIBRARY_PATH": str(BUILD / "double"),
        "WARPSTAT_DOUBLE": "skip-kernels,quick-host",
        **variables,
    }
    command = [*prefix, BUILD / "tests/bench/overhead/overhead-launches", str(launches)]
    done = subprocess.run(command, env=environment, stdout=subprocess.PIPE, text=True, check=True)
    return Cost(*map(float, done.stdout.split()))


def minimal(launches, **variables):
    client = BUILD / "tests/gpu/libminimal-client.so"
    return run(launches, CUDA_INJECTION64_PATH=str(client), MINIMAL_CUPTI=str(CUPTI), **variables)


def warpstat(launches, profile, counters):
    profile.unlink(missing_ok=True)
    options = ["--quiet", "-o", profile, "--cupti", CUPTI, "--counters", counters]
    return run(launches, [BUILD / "bin/warpstat", "run", *options, "--"])


def compare_times(profile):
    setups = {
        "no tool": lambda: run(MILLION),
        "minimal client": lambda: minimal(MILLION),
        "  with empty launch callbacks": lambda: minimal(MILLION, MINIMAL_CALLBACKS="1"),
        "warpstat --counters off": lambda: warpstat(MILLION, profile, "off"),
        "warpstat": lambda: warpstat(MILLION, profile, "auto"),
    }
    rounds = [{name: setup() for name, setup in setups.items()} for _ in range(ROUNDS)]
    best = {name: Cost(*map(min, zip(*(costs[name] for costs in rounds)))) for name in setups}
    print(f"ns a launch, best of {ROUNDS} runs of a million")
    print(f"{'':32}{'best batch':>12}{'added':>8}{'whole run':>12}{'added':>8}{'wall':>8}")
    least = best["minimal client"]
    for name, cost in best.items():
        print(
            f"{name:32}{cost.batch_ns:12.0f}{cost.batch_ns - least.batch_ns:+8.0f}"
            f"{cost.thread_ns:12.0f}{cost.thread_ns - least.thread_ns:+8.0f}{cost.wall_ns:8.0f}"
        )


def compare_sizes(profile):
    baseline_kib = minimal(MILLION).peak_kib
    print(f"\n{'launches':>10}{'stored':>12}{'dropped':>9}{'bytes each':>12}{'extra MB':>10}")
    for launches in (MILLION, 10 * MILLION):
        extra_mb = (warpstat(launches, profile, "off").peak_kib - baseline_kib) * 1024 / MILLION
        with contextlib.closing(sqlite3.connect(profile)) as database:
            stored, dropped = database.execute(
                "SELECT (SELECT count(*) FROM launch), dropped_records FROM process"
            ).fetchone()
        each = profile.stat().st_size / launches
        print(f"{launches:10}{stored:12}{dropped:9}{each:12.1f}{extra_mb:10.1f}")


with tempfile.TemporaryDirectory() as directory:
    compare_times(Path(directory) / "profile.db")
    compare_sizes(Path(directory) / "profile.db")
