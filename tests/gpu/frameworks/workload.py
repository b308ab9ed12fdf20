"""What gpu-check's workloads share: their sizes, and how they report."""

import hashlib
import os
import time
from collections.abc import Callable

SMALL = os.environ.get("GPU_CHECK_SMALL") == "true"
WIDTH = 64 if SMALL else 1024
STEPS = 2 if SMALL else 100


def run(work: Callable[[], bytes]) -> None:
    """`work` waits for the GPU, and returns its results."""
    began = time.perf_counter()
    results = work()
    print(f"seconds={time.perf_counter() - began:.6f}")
    print(f"digest={hashlib.sha256(results).hexdigest()[:16]}")
