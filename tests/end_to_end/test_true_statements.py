"""What a report says about a kernel or a launch is so."""

import json
import re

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
