"""What a report says about a kernel or a launch is so."""

import json
import re
import shutil
import signal

import harness
from harness import values

FAULTS = harness.PROGRAMS / "faults"


def driver_program(name):
    include = f"-I{harness.TOOLKIT / 'include'}"
    return harness.cc(FAULTS / name, include, harness.DOUBLE / "libcuda.so.1")


class Spills(harness.Case):
    def test_a_function_that_is_never_called_adds_no_spills(self):
        for arch in (75, 80, 90, 120):
            flags = ("-cubin", f"-arch=sm_{arch}", "-maxrregcount=64")
            cubin = harness.nvcc(FAULTS / "pointer_setup.cu", *flags, suffix=".cubin")
            report = self.json("inspect", cubin)
            with self.subTest(arch=arch):
                self.assertGreater(values(self.kernel(report, "apply"))["loop_spill_bytes"], 0)
                for name in ("choose", "pick_and_call", "pick_and_print"):
                    kernel = self.kernel(report, name)
                    self.assertEqual(values(kernel)["callee_spill_store_bytes"], 0, name)
                    self.assertEqual(values(kernel)["loop_spill_bytes"], 0, name)
                    self.assertEqual(kernel["findings"], [], name)
                self.assertNotIn("stack-unbounded", harness.causes(report))

    def test_an_unmarked_spill_is_not_also_an_array(self):
        ptx = harness.nvcc(FAULTS / "old_toolkit.cu", "-ptx", "-arch=sm_80", suffix=".ptx")
        (self.dir / "k.ptx").write_text(re.sub(r"\.version \S+", ".version 8.0", ptx.read_text()))
        self.execute(harness.vendor("nvcc-12.4/bin/ptxas"), "-arch=sm_80", "k.ptx", "-o", "k.cubin")
        images = ["--image3=kind=elf,sm=80,file=k.cubin", "--image3=kind=ptx,sm=80,file=k.ptx"]
        self.execute(harness.NVCC.parent / "fatbinary", "--create=k.fatbin", *images)
        command = (driver_program("run_cubin.c"), "k.fatbin", "_Z7crowdedPfi", "_Z7indexedPfi")
        summary = self.simulate(*command).stderr
        kinds = {
            name: [finding["kind"] for finding in self.kernel(self.report(), name)["findings"]]
            for name in ("crowded", "indexed")
        }
        self.assertEqual(kinds["crowded"], ["spills"])
        self.assertIn("local-array", kinds["indexed"])
        self.assertRegex(summary, r"crowded .* <=\d+ B/thr")
        self.assertIn("keeps up to 256 B", summary)

    def json(self, *arguments):
        return json.loads(self.warpstat(*arguments, "--format", "json").stdout)


class RejectedLaunches(harness.Case):
    # The program's argument: the error code that it gets, and what warpstat says.
    CASES = {
        "registers": (701, r"hungry.* 1024 threads of \d+ registers .*65,536"),
        "bounds": (1, r"bounded.* 256 threads, and its __launch_bounds__ allow 128"),
        "two": (1, r"hungry.* registers .*bounded.* allow 128"),
        "threads": (9, r"plain.* 2048 threads, and the limit is 1,024"),
        "empty": (9, r"plain.* grid's x is 0"),
        "grid": (9, r"plain.* grid's y is 70000, and must be from 1 to 65535"),
        "opt-in": (1, r"plain.* 65536 B of dynamic shared memory, .*49152 B, unless"),
        "shared": (1, r"plain.* 300000 B of shared memory, and a block on sm_90 can have 232448"),
        "cooperative": (720, r"plain.* 100000 blocks must all be resident"),
    }

    def program(self):
        return harness.nvcc_for_double(FAULTS / "rejected_launch.cu")

    def test_each_is_named_with_the_limit_that_it_broke(self):
        for which, (error, reason) in self.CASES.items():
            for mode, done in {
                "simulated": lambda *command: self.simulate(*command),
                "counters": lambda *command: self.on_double(*command, behaviours=["quick-host"]),
                "traced": lambda *command: self.on_double(*command, flags=["--counters", "off"]),
            }.items():
                with self.subTest(which=which, mode=mode):
                    result = done(self.program(), which)
                    self.assertEqual(result.stdout, f"{error}\n")
                    self.assertRegex(result.stderr, reason)
                    self.assertIn("launch-rejected", harness.causes(self.report()))
                    self.assertNotIn("no-launches", harness.causes(self.report()))

    def test_the_reason_survives_an_abort(self):
        for run in (self.simulate, self.on_double):
            done = run(self.program(), "registers", "abort", status=-signal.SIGABRT)
            self.assertRegex(done.stderr, self.CASES["registers"][1])
            self.assertNotIn("never initialized", done.stderr)


class Driver(harness.Case):
    def test_a_simulated_run_reaches_no_other_driver(self):
        program = harness.cc(FAULTS / "unversioned_driver.c", "-ldl")
        (self.dir / "libcuda.so").symlink_to(harness.DOUBLE / "libcuda.so.1")
        for name in ("libcuda.so", "libcuda.so.1", harness.DOUBLE / "libcuda.so.1"):
            for env in ({}, {"LD_LIBRARY_PATH": str(self.dir)}):
                self.assertIn("simulated", self.simulate(program, name, env=env).stdout)

    def test_other_libraries_are_still_found_by_the_callers_runpath(self):
        program = harness.cc(FAULTS / "unversioned_driver.c", "-ldl", "-Wl,-rpath,$ORIGIN/own")
        shutil.copy(program, self.dir / "program")
        (self.dir / "own").mkdir()
        (self.dir / "own/libother.so").symlink_to(harness.LIBRARIES / "device/libcuda.so.1")
        self.assertIn("simulated", self.simulate("./program", "libother.so").stdout)
