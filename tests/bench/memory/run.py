"""Peak memory against the number of kernels in a module, in both modes that simulate.

cmake --build build --target bench_memory
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

BUILD = Path(sys.argv[1]).resolve()
COUNTS = [int(count) for count in sys.argv[2:]] or [8_000, 80_000]
DOUBLE = BUILD / "double"
MODES = {
    "--simulate": ["--simulate"],
    "denied counters": ["--cupti", str(DOUBLE / "libcupti.so.13"), "--budget", "1h"],
}


def measure(options: list[str], kernels: int, profile: Path) -> tuple[float, float]:
    """The peak MB of the launcher or the program, whichever is larger, and their CPU seconds."""
    environment = {
        **os.environ,
        "LD_LIBRARY_PATH": str(DOUBLE),
        "WARPSTAT_DOUBLE": "deny-counters,skip-kernels",
        "WARPSTAT_CUDA_TOOLS": str(profile.parent),  # no ptxas, whose own cost would hide ours
    }
    program = [str(BUILD / "tests/bench/memory/many-kernels"), str(kernels)]
    command = [str(BUILD / "bin/warpstat"), "run", "--quiet", "-o", str(profile), *options]
    with subprocess.Popen([*command, "--", *program], env=environment) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"the run failed with status {status}")
    return usage.ru_maxrss * 1024 / 1e6, usage.ru_utime + usage.ru_stime


with tempfile.TemporaryDirectory() as directory:
    print(f"{'':18}{'kernels':>8}{'peak MB':>9}{'KB each':>9}{'CPU s':>7}")
    for mode, options in MODES.items():
        for kernels in COUNTS:
            peak_mb, seconds = measure(options, kernels, Path(directory) / "profile.db")
            print(
                f"{mode:18}{kernels:8}{peak_mb:9.0f}{1000 * peak_mb / kernels:9.1f}{seconds:7.1f}"
            )
