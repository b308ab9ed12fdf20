"""The collector and the recorder under ThreadSanitizer, with every thread of theirs at work."""

import platform
import shutil
import unittest

import collector_case
import harness
from collector_case import TRACED, UNDER_COUNTERS

INSTRUMENTED = harness.BUILD / "tests/unit/injection/collector/libcollector-tsan.so"
# ThreadSanitizer cannot start under some of the layouts that address randomization picks.
FIXED_LAYOUT = ("setarch", platform.machine(), "-R")
WORK = """
    start-range all threads 4 push own library WIDE launch strided 1 70 copy shapes plain 3
    unload pop context 1 module NARROW launch strided 1 70 profiler start destroy join end-range
"""
# The pause lets the background thread work beside the launches, and not only at exit.
GRAPHS = """
    module WIDE threads 4 node strided replay 20 capture launch strided 2 3 end-capture replay 10
    outlast 600 launch strided 3 40 join
"""


@unittest.skipUnless(INSTRUMENTED.exists(), "this compiler has no ThreadSanitizer")
class ThreadSafety(collector_case.Case):
    def run_instrumented(self, work, *flags, behaviours=()):
        if self.execute(*FIXED_LAYOUT, "true", status=None).returncode != 0:
            self.skipTest("address randomization cannot be turned off here")
        shutil.copytree(harness.LIBRARIES, self.dir / "lib/warpstat")
        shutil.copytree(harness.WARPSTAT.parent, self.dir / "bin")
        shutil.copy(INSTRUMENTED, self.dir / "lib/warpstat/libwarpstat-collector.so")
        program = collector_case.script("-fsanitize=thread")
        behaviours = ("devices=2", "buffer-records=8", "shuffle-buffers", "quick-host", *behaviours)
        self.execute(
            *(self.dir / "bin/warpstat", "run", "-o", self.profile, *flags),
            *("--cupti", harness.DOUBLE / "libcupti.so.13", "--", *FIXED_LAYOUT, program),
            *collector_case.words(f"context 0 {work}"),
            env={**harness.double_environment(*behaviours), "TSAN_OPTIONS": "halt_on_error=1"},
        )

    def test_counting_and_simulating(self):
        self.run_instrumented(WORK, "--counters", "both")
        counted = 4 * (4 + 3 + 4)
        self.assertEqual(self.timings(), {TRACED: 4 * 143 - counted, UNDER_COUNTERS: counted})

    def test_graphs_with_counters_denied(self):
        self.run_instrumented(GRAPHS, behaviours=["deny-counters"])
        self.assertEqual(self.timings(), {TRACED: 4 * (20 + 30 + 40)})
        for kernel in self.report()["kernels"]:
            self.assertEqual(kernel["metrics"]["shared_conflicts"]["source"], "simulated")
