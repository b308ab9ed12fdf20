"""The simulator runs what the GPU runs, on the simulated device and beside a GPU."""

import harness
from harness import values

SOURCES = harness.PROGRAMS / "machine_code"
SECTOR_BYTES = 32


def without_ptx(source, *flags, arch=90):
    target = f"-gencode=arch=compute_{arch},code=sm_{arch}"
    return harness.nvcc(SOURCES / source, target, "-cudart", "shared", *flags)


class Case(harness.Case):
    def simulated(self, *command, flags=(), **options):
        self.done = self.simulate(*command, flags=("--arch=sm_90", *flags), **options)
        return self.report()

    def denied(self, *command, behaviours=()):
        self.done = self.on_double(*command, behaviours=("deny-counters", *behaviours))
        return self.report()

    def each_mode(self):
        return self.simulated, self.denied


class Spills(Case):
    def test_each_trip_adds_the_loops_spill_traffic(self):
        program = without_ptx("spill_loop.cu", "-lineinfo")
        for profile in self.each_mode():
            moved = []
            for trips in 1, 2, 12:
                [kernel] = profile(program, trips)["kernels"]
                figures = values(kernel)
                sectors = figures["local_load_sectors"] + figures["local_store_sectors"]
                moved.append(sectors * SECTOR_BYTES)
            each_trip = figures["loop_spill_bytes"] * 32
            self.assertGreater(each_trip, 0)
            self.assertEqual(moved, [moved[0], moved[0] + each_trip, moved[0] + 11 * each_trip])
            self.assertEqual(kernel["executed"], "machine-code")

            sites = [site for site in kernel["sites"] if site["source"] == "simulated"]
            spills = [site for site in sites if site["kind"].startswith("spill")]
            self.assertEqual(sum(site["sectors"] for site in spills), sectors)
            self.assertTrue(all(site["line"] for site in spills))
            [finding] = kernel["findings"]
            self.assertRegex(finding["evidence"], rf"moves ~{moved[-1] / 1024:.3g} KiB a launch")

    def test_ptx_that_the_driver_compiles_spills_as_a_native_build_does(self):
        def traffic(profile, *flags):
            source = SOURCES / "default_target.cu"
            [kernel] = profile(harness.nvcc(source, "-cudart", "shared", *flags))["kernels"]
            return [kernel["metrics"][f"local_{way}_requests"] for way in ("load", "store")]

        native = traffic(self.simulated, "-arch=sm_90")
        self.assertGreater(native[0]["value"], 0)
        for profile in self.each_mode():
            self.assertEqual(traffic(profile), native)


class Lines(Case):
    def test_lines_come_from_the_cubin(self):
        for profile in self.each_mode():
            [kernel] = profile(without_ptx("lines_in_cubin.cu", "-lineinfo"))["kernels"]
            [finding] = kernel["findings"]
            self.assertEqual((finding["kind"], finding["line"]), ("load-conflicts", 7))

    def test_a_site_names_its_callers_innermost_first(self):
        source = SOURCES / "inlined.cu"
        for profile in self.each_mode():
            [kernel] = profile(without_ptx("inlined.cu", "-lineinfo"))["kernels"]
            [load] = [site for site in kernel["sites"] if site["kind"] == "global_load"]
            self.assertEqual((load["line"], load["inlined_at"]), (2, f"{source}:3\n{source}:4"))


class Forms(Case):
    def executed(self, report):
        return {kernel["name"].split("(")[0]: kernel["executed"] for kernel in report["kernels"]}

    def test_variables_and_functions_have_addresses_in_every_kind_of_build(self):
        for arch, flags in (
            (80, []),
            (90, []),
            (80, ["-rdc=true"]),
            (90, ["-rdc=true"]),
            (90, ["-G"]),
        ):
            with self.subTest(arch=arch, flags=flags):
                program = without_ptx("linkage.cu", *flags, arch=arch)
                report = self.simulated(program, flags=[f"--arch=sm_{arch}"])
                self.assertEqual(self.done.stdout, "right\n")
                self.assertEqual(set(self.executed(report).values()), {"machine-code"})

    def test_atomics_that_are_loops(self):
        for arch in 80, 90:
            with self.subTest(arch=arch):
                self.simulated(
                    without_ptx("atomic_loops.cu", arch=arch), flags=[f"--arch=sm_{arch}"]
                )

    def test_a_kernel_that_falls_back_to_ptx_shares_its_modules_variables(self):
        report = self.simulated(harness.nvcc_for_double(SOURCES / "both_forms.cu"))
        self.assertEqual(self.done.stdout, "12345\n")
        self.assertEqual(self.executed(report), {"plain": "machine-code", "with_surface": "ptx"})

    def test_ptx_as_written_gives_estimates_and_lower_bounds(self):
        program = harness.nvcc(
            SOURCES / "lines_in_cubin.cu", "-arch=compute_90", "-cudart", "shared"
        )
        [kernel] = self.simulated(program, env=harness.NO_COMPILER)["kernels"]
        self.assertEqual(kernel["executed"], "ptx")
        self.assertEqual(kernel["metrics"]["shared_load_conflicts"]["bound"], "estimate")
        self.assertEqual(kernel["metrics"]["local_load_requests"]["bound"], "at_least")
        self.assertIn("no ptxas was found", self.done.stderr)

    def test_partly_counted_conflicts_are_not_none(self):
        program = harness.nvcc(SOURCES / "wgmma_none.cu", "-arch=sm_90a", "-cudart", "shared")
        [kernel] = self.denied(program, behaviours=["skip-kernels"])["kernels"]
        self.assertEqual(kernel["metrics"]["shared_conflicts"]["bound"], "at_least")
        self.assertNotIn("~none", self.done.stderr)
