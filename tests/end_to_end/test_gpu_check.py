"""scripts/gpu-check, tried on the test double from a bundle that has been moved."""

import csv
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import harness

# Agrees with the double on the shared-memory counters, and not on local stores.
NCU = """#!/bin/sh
echo '    l1tex__data_pipe_lsu_wavefronts_mem_shared_op_ld.sum         32,768'
echo '    l1tex__data_bank_conflicts_pipe_lsu_mem_shared_op_ld.sum     31,744'
echo "    smsp__inst_executed_op_local_st.sum                inst      $NCU_LOCAL_STORES"
"""

# Has only "cupy", whose workload is a known program. With HARMED, warpstat changes its results.
PYTHON = """#!/bin/sh
[ "$1" != -c ] || exec [ "$2" = 'import cupy' ]
"$(dirname "$1")/../known" answers 1 || exit
echo seconds=0.5
echo "digest=1234${HARMED:+${CUDA_INJECTION64_PATH:+5}}"
"""


class GpuCheck(harness.Case):
    @classmethod
    def setUpClass(cls):
        cls.home = Path(tempfile.mkdtemp(prefix="warpstat-test-"))
        cls.addClassCleanup(shutil.rmtree, cls.home)
        cls.home.chmod(0o755)
        options = ["--arch", "sm_90", "--case", "tile_columns", "--directory", cls.home / "made"]
        subprocess.run(
            [harness.ROOT / "scripts/gpu-bundle", *options],
            check=True,
            env={**os.environ, "WARPSTAT_BUILD": str(harness.BUILD)},
        )
        (cls.home / "made").rename(cls.home / "moved")
        shutil.copytree(harness.DOUBLE, cls.home / "double", symlinks=True)
        for name, text in [("ncu", NCU), ("python3", PYTHON)]:
            (cls.home / name).write_text(text)
            (cls.home / name).chmod(0o755)

    def check(self, *behaviours, parts=(), status=0, **variables):
        environment = {
            **harness.double_environment(*behaviours, "quick-host"),
            "LD_LIBRARY_PATH": str(self.home / "double"),
            "PATH": f"{self.home}:{os.environ['PATH']}",
            "NCU_LOCAL_STORES": "16,384",
            **variables,
        }
        options = ["--small", "--log", "log", "--csv", "csv"]
        options += ["--cupti", self.home / "double/libcupti.so.13", *parts]
        done = self.execute(self.home / "moved/gpu-check", *options, env=environment, status=status)
        self.assertLessEqual({path.name for path in self.dir.iterdir()}, {"log", "csv"})
        self.assertLessEqual(
            set(done.stdout.splitlines()), set((self.dir / "log").read_text().splitlines())
        )
        return [" ".join(line.split()) for line in done.stdout.splitlines()]

    def failures(self, *behaviours, **options):
        lines = self.check(*behaviours, status=1, **options)
        return [line.removeprefix("FAIL ") for line in lines if line.startswith("FAIL")]

    def test_a_healthy_gpu_passes(self):
        lines = self.check("omit-records=enabled", "push-required", "own-kernel")
        for line in [
            "INFO nesting that yields a range: pushed",
            "INFO a record while the profiler is enabled but stopped: none",
            "PASS conflicting shared_load_conflicts, first sample: 31744",
            "PASS local_store_requests beside ncu's 16384: 16384",
            "INFO a linear graph of 2 kernels under counters gave 2 ranges",
            "PASS ending by handler: launches in a complete profile: 100",
            "PASS a client that finalizes CUPTI: tracing-ended",
            "PASS the same with a shared runtime: kernels whose cubin was read: 4",
            "PASS lanes that the simulator runs together after_early_return: dddddddd",
            "PASS with counters: the results' digest: 1234",
            "INFO with both: 100% of GPU time has all three from the simulator",
            "SKIP python3 has no jax",
        ]:
            self.assertIn(line, lines)
        with (self.dir / "csv").open() as file:
            figures = {
                (row["case"], row["grid"], row["simulated"], row["measured"])
                for row in csv.DictReader(file)
                if row["metric"] == "shared_load_conflicts"
            }
        self.assertIn(("tile_columns", "1x1x1", "992", "992"), figures)
        self.assertIn(("cupy_arrays", "1024x1x1", "31744", "31744"), figures)

    def test_it_goes_on_past_failures(self):
        failures = self.failures(
            "nan=dram__bytes_read", parts=["counters", "cupy"], NCU_LOCAL_STORES="9", HARMED="yes"
        )
        unread = "stream_copy dram_read_bytes, {} sample: nothing, where 838860 to 1258291"
        self.assertEqual(
            [failure.removesuffix(" was expected") for failure in failures],
            [
                unread.format("first"),
                unread.format("last"),
                "local_store_requests beside ncu's 9: 16384, where 8 to 9",
                "with counters: the results' digest: 12345, where 1234",
                "with both: the results' digest: 12345, where 1234",
            ],
        )

    def test_suspicions_that_come_true_are_failures(self):
        behaviours = ("no-correlation", "zero-times=bracket", "hold-untimed")
        self.assertEqual(
            self.failures(*behaviours, parts=["cases"]),
            [
                "a record's correlation id, with driver callbacks alone: absent, "
                "where ok was expected",
                "a plain flush of a counted launch: held, where ok was expected",
            ],
        )

    def test_refused_counters_are_no_failure(self):
        parts = ["counters", "unprivileged", "cupy"]
        lines = self.check("deny-counters", "failure-stops-tracing", parts=parts)
        for line in [
            "INFO counters are refused, by cuptiProfilerGetCounterAvailability",
            "SKIP measured counters",
            "INFO a record after cuptiProfilerGetCounterAvailability was refused: none",
            "PASS conflicts, simulated: 31744",
            "INFO without counters: 100% of GPU time has all three figures; "
            "the work took 0.50 s for 0.50 s, or 1.0 times as long",
        ]:
            self.assertIn(line, lines)

    def test_an_unknown_part(self):
        done = self.execute(self.home / "moved/gpu-check", "torch", status=2)
        self.assertIn("'torch' is no option or part", done.stderr)
