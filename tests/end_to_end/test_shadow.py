"""Without counters, launches are simulated beside the GPU. Expected values follow from the code."""

import lzma
import os
import subprocess

import harness

INPUTS = harness.PROGRAMS / "shadow"
MINUTES = {"WARPSTAT_BUDGET_MS": "600000", "WARPSTAT_DEADLINE_MS": "300000"}
DENIED = ("deny-counters", "audit-memory", "journal=events")
WARPS = 512  # in each launch of kernels.cu


def kernels():
    return harness.nvcc_for_double(INPUTS / "kernels.cu", "-lineinfo")


def script():
    flags = ("-I", harness.TOOLKIT / "include", "-L", harness.DOUBLE, "-l:libcuda.so.1")
    return harness.cc(INPUTS / "script.c", *flags)


class Shadow(harness.Case):
    def shadowed(self, *command, behaviours=(), flags=(), env=None):
        (self.dir / "events").unlink(missing_ok=True)
        self.done = self.on_double(
            *command, behaviours=(*DENIED, *behaviours), flags=flags, env={**MINUTES, **(env or {})}
        )
        return self.report()

    def events(self):
        return [line.split(" ", 2)[2] for line in (self.dir / "events").read_text().splitlines()]

    def simulated(self, kernel, key):
        figure = kernel["metrics"][key]
        self.assertEqual(figure.get("source"), "simulated", figure)
        return figure["value"]

    def missing(self, kernel):
        return kernel["metrics"]["global_load_sectors"].get("missing")

    def notes(self):
        return [row[0] for row in self.query("select cause from note where cause like 'shadow-%'")]

    def strided(self, scale=1, target="sm_80"):
        path = self.dir / f"strided-{scale}-{target}.ptx"
        text = (INPUTS / "strided.ptx").read_text()
        path.write_text(text.replace("SCALE", str(scale)).replace("sm_80", target))
        return path


class Figures(Shadow):
    def test_a_hardware_case_matches_its_gpu(self):
        case = harness.nvcc_for_double(harness.HARDWARE / "transpose_conflict.cu", "-O2")
        # The double does not run the kernel, so the program finds its own result wrong.
        self.on_double(case, behaviours=["deny-counters", "skip-kernels"], env=MINUTES, status=1)
        kernel = self.kernel(self.report(), "transpose_conflict")
        self.assertEqual(self.simulated(kernel, "shared_load_conflicts"), 65_011_712)
        self.assertEqual(self.simulated(kernel, "global_load_sectors"), 2**28 // 32)
        self.assertEqual(self.simulated(kernel, "dram_read_bytes"), 2**28)
        self.assertEqual(kernel["metrics"]["shared_load_conflicts"]["bound"], "estimate")
        self.assertEqual(kernel["metrics"]["duration_ns"], {"value": 2000, "source": "measured"})

    def test_a_gather_follows_the_devices_contents(self):
        for step, sectors in [(0, 1), (1, 4), (8, 32)]:
            kernel = self.kernel(self.shadowed(kernels(), "gather", step), "gather")
            self.assertEqual(self.simulated(kernel, "global_load_sectors"), WARPS * (4 + sectors))

    def test_a_histogram_follows_the_devices_contents(self):
        for bins, ways in [(1, 32), (8, 4), (32, 1)]:
            kernel = self.kernel(self.shadowed(kernels(), "histogram", bins), "histogram")
            self.assertEqual(self.simulated(kernel, "shared_store_conflicts"), WARPS * (ways - 1))

    def test_a_struct_by_value_leads_to_pointers_in_device_memory(self):
        kernel = self.kernel(self.shadowed(kernels(), "struct", 4), "through_struct")
        self.assertEqual(self.simulated(kernel, "global_load_sectors"), WARPS * (1 + 16))

    def test_module_variables_have_their_current_values(self):
        kernel = self.kernel(self.shadowed(kernels(), "variables", 2), "through_variables")
        self.assertEqual(self.simulated(kernel, "global_load_sectors"), WARPS * (1 + 16))

    def test_separately_compiled_code(self):
        program = harness.nvcc_for_double(INPUTS / "kernels.cu", "-rdc=true")
        kernel = self.kernel(self.shadowed(program, "variables", 2), "through_variables")
        self.assertEqual(self.simulated(kernel, "global_load_sectors"), WARPS * (1 + 16))

    def test_writes_stay_in_the_overlay(self):
        kernel = self.kernel(self.shadowed(kernels(), "tickets"), "take_tickets")
        self.assertEqual(self.simulated(kernel, "global_store_sectors"), WARPS * 4)
        self.assertEqual(self.done.stdout, f"0 {WARPS * 32}\n")
        self.assertIn("audited _Z12take_ticketsPiS_", self.events())
        self.assertIn("tool cuMemcpyDtoHAsync_v2", self.events())

    def test_our_copies_stay_out_of_the_profile(self):
        self.shadowed(kernels(), "gather", behaviours=["kernel-ns=777"])
        self.assertIn("tool cuMemcpyDtoHAsync_v2", self.events())
        self.assertEqual(self.query("select count(*) from copy"), [(5,)])
        self.assertEqual(harness.values(self.report()["kernels"][0])["duration_ns"], 777)

    def test_an_unknown_instruction_blocks_only_where_an_address_needs_it(self):
        report = self.shadowed(kernels(), "texture", behaviours=["skip-kernels"])
        stored = self.kernel(report, "textured<false>")
        self.assertEqual(self.simulated(stored, "global_store_sectors"), WARPS * 4)
        self.assertEqual(stored["metrics"]["dram_read_bytes"]["bound"], "at_least")
        self.assertEqual(self.missing(self.kernel(report, "textured<true>")), "shadow-unsupported")

    def test_counters_off_simulates_nothing(self):
        report = self.shadowed(kernels(), "gather", flags=["--counters", "off"])
        self.assertEqual(self.missing(report["kernels"][0]), "counters-off")
        self.assertNotIn("tool cuMemcpyDtoHAsync_v2", self.events())

    def test_both_puts_simulated_beside_measured(self):
        self.on_double(
            kernels(),
            "histogram",
            8,
            behaviours=["quick-host"],
            flags=["--counters", "both"],
            env=MINUTES,
        )
        rows = self.query(
            "select source, value from sample_figure"
            " where metric = 'shared_store_conflicts' order by source"
        )
        self.assertEqual(rows, [("measured", WARPS * 3), ("simulated", WARPS * 3)])


class Code(Shadow):
    LAUNCH = "launch strided 1 1 32 0 i2 b4096"

    def conflicts(self, report):
        return sorted(self.simulated(k, "shared_load_conflicts") for k in report["kernels"])

    def by_arch(self, *flags, behaviours=("hide-cubins",)):
        image = harness.nvcc(INPUTS / "by_arch.cu", "-fatbin", *flags, suffix=".fatbin")
        report = self.shadowed(
            script(), f"load fatbin {image}", "launch by_arch 1 1 32 0 b128", behaviours=behaviours
        )
        return report["kernels"][0]["metrics"]["shared_load_conflicts"]

    def test_every_way_to_load(self):
        ways = "file data data-ex library library-file library-module library-function".split()
        commands = []
        for blocks, how in enumerate(ways, 1):
            commands += [f"load {how} {self.strided()}", f"launch strided {blocks} 1 32 0 i2 b4096"]
        self.assertEqual(self.conflicts(self.shadowed(script(), *commands)), [1, 2, 3, 4, 5, 6, 7])

    def test_kernels_that_are_listed_and_never_named(self):
        commands = ["enumerate"]
        for blocks, how in enumerate(["data", "library", "library-module", "library-function"], 1):
            commands += [f"load {how} {self.strided()}", f"launch strided {blocks} 1 32 0 i2 b4096"]
        self.assertEqual(self.conflicts(self.shadowed(script(), *commands)), [1, 2, 3, 4])

    def test_every_way_to_pass_arguments(self):
        for how, behaviours in [("buffer", []), ("ex", []), ("pointers", ["per-thread-ids"])]:
            commands = [f"load data {self.strided(8)}", f"pass {how}", self.LAUNCH]
            report = self.shadowed(script(), *commands, behaviours=behaviours)
            self.assertEqual(self.conflicts(report), [15])

    def test_kernels_of_one_name_stay_apart(self):
        for between in [[], ["unload"]]:  # which lets the driver reuse the handles
            commands = [f"load data {self.strided(1)}", self.LAUNCH, *between]
            commands += [f"load data {self.strided(16)}", "launch strided 2 1 32 0 i2 b4096"]
            self.assertEqual(self.conflicts(self.shadowed(script(), *commands)), [1, 2 * 31])

    def test_the_cubin_that_the_driver_loaded_comes_before_any_ptx(self):
        older = ["-gencode=arch=compute_80,code=compute_80", "-gencode=arch=compute_90,code=sm_90"]
        self.assertEqual(self.by_arch(*older, behaviours=[]), {"value": 31, "source": "simulated"})

    def test_the_ptx_of_the_running_cubin_is_preferred(self):
        figure = self.by_arch(
            "-gencode=arch=compute_80,code=compute_80",
            "-gencode=arch=compute_90,code=[sm_90,compute_90]",
            "-gencode=arch=compute_120,code=compute_120",
        )
        self.assertEqual((figure["value"], figure["cause"]), (31, "ran-ptx"))

    def test_ptx_for_another_target_is_flagged(self):
        older = ["-gencode=arch=compute_80,code=compute_80", "-gencode=arch=compute_90,code=sm_90"]
        figure = self.by_arch(*older)
        self.assertEqual((figure["value"], figure["bound"]), (1, "estimate"))
        self.assertEqual(self.notes(), ["shadow-other-target"])
        self.assertEqual(self.by_arch(*older, "-lineinfo")["value"], 31)

    def test_ptx_newer_than_the_device_is_never_used(self):
        figure = self.by_arch(
            "-gencode=arch=compute_90,code=sm_90", "-gencode=arch=compute_120,code=compute_120"
        )
        self.assertEqual(figure, {"value": None, "missing": "shadow-no-ptx"})
        self.assertEqual(self.notes(), ["shadow-no-ptx"])

    def test_code_of_unknown_origin_is_not_guessed_by_name(self):
        commands = [f"load data {self.strided()}", self.LAUNCH]
        report = self.shadowed(script(), *commands, behaviours=["hide-loads"])
        self.assertEqual(self.missing(report["kernels"][0]), "shadow-unknown-image")

    def triton(self, name, launch, *behaviours):
        cubin = lzma.decompress((INPUTS / f"triton/{name}.cubin.xz").read_bytes())
        (self.dir / "cubin").write_bytes(cubin)
        commands = ["load data cubin", f"launch {launch} b0 b0"]
        report = self.shadowed(script(), *commands, behaviours=["skip-kernels", *behaviours])
        return report["kernels"][0]

    def test_a_triton_softmax(self):
        size = 512 * 1024 * 4
        kernel = self.triton("softmax.sm_90", f"softmax 512 1 128 16 b{size} b{size} i1024")
        self.assertEqual(self.simulated(kernel, "global_load_sectors"), size // 32)
        self.assertEqual(self.simulated(kernel, "footprint_write_bytes"), size)

    def test_a_triton_load_has_the_line_of_its_statement(self):
        kernel = self.triton("softmax.sm_90", "softmax 1 1 128 16 b4096 b4096 i1024")
        [load], [store] = (
            {site["line"] for site in kernel["sites"] if site["kind"] == kind}
            for kind in ("global_load", "global_store")
        )
        self.assertEqual(store - load, 2)  # as in generate.py; the line table has them closer

    def test_a_triton_matrix_product(self):
        size = 512 * 512 * 2
        launch = f"matmul 8 8 128 24576 b{size} b{size} b{size} i512"
        for arch in [80, 90]:
            kernel = self.triton(f"matmul.sm_{arch}", launch, f"arch={arch}")
            # Each of the 8 by 8 blocks reads an eighth of both operands.
            self.assertEqual(self.simulated(kernel, "global_load_sectors"), 16 * size // 32)
            self.assertEqual(self.simulated(kernel, "global_store_sectors"), size // 32)


class Failures(Shadow):
    def assert_costs_one_note(self, case, name, cause):
        """The double would fault or hang as a GPU does, so it runs no kernel here."""
        report = self.shadowed(kernels(), case, behaviours=["skip-kernels"])
        failed = [self.missing(k) for k in report["kernels"] if k["name"].startswith(name)]
        self.assertEqual(failed, [cause, cause])
        self.assertEqual(self.notes(), [cause])
        healthy = self.kernel(report, "through_variables")
        self.assertEqual(self.simulated(healthy, "global_store_sectors"), WARPS * 4)
        self.assertEqual(self.done.stdout, "0 0\n")

    def test_a_bad_pointer(self):
        self.assert_costs_one_note("bad-pointer", "gather", "shadow-fault")

    def test_a_bad_pointer_fails_as_it_does_unprofiled(self):
        alone = self.execute(kernels(), "bad-pointer", env=harness.double_environment())
        self.shadowed(kernels(), "bad-pointer")
        self.assertEqual(self.done.stdout, alone.stdout)
        self.assertEqual(alone.stdout.split()[0], "700")

    def test_the_runs_budget_is_a_count(self):
        report = self.shadowed(kernels(), "endless", 12, behaviours=["skip-kernels"])
        endless = [k for k in report["kernels"] if k["name"].startswith("endless")]
        causes = [self.missing(k) for k in sorted(endless, key=lambda k: k["grid"])]
        self.assertEqual(causes, [None] * 10 + ["shadow-run-budget"] * 2)

    def test_an_endless_loop_gives_a_lower_bound(self):
        report = self.shadowed(kernels(), "endless", behaviours=["skip-kernels"])
        for kernel in (k for k in report["kernels"] if k["name"].startswith("endless")):
            figure = kernel["metrics"]["global_store_sectors"]
            self.assertEqual((figure["bound"], figure["cause"]), ("at_least", "shadow-too-long"))
            self.assertGreater(figure["value"], 100_000)

    def test_a_block_that_waits_for_an_unsampled_one(self):
        report = self.shadowed(kernels(), "chain", flags=["--sample-blocks", "32"])
        self.assertEqual(self.missing(report["kernels"][0]), "shadow-waits")
        self.assertEqual(self.done.stdout, "0 0\n")

    def test_by_default_the_sample_grows_to_end_that_wait(self):
        report = self.shadowed(kernels(), "chain")
        figure = report["kernels"][0]["metrics"]["global_store_sectors"]
        self.assertEqual(figure, {"value": WARPS, "source": "simulated"})

    def test_a_copy_that_fails(self):
        report = self.shadowed(kernels(), "tickets", behaviours=["fail-copies"])
        self.assertEqual(self.missing(report["kernels"][0]), "shadow-unreadable")
        self.assertEqual(self.done.stdout, f"0 {WARPS * 32}\n")

    def test_a_blocked_worker_costs_the_sample_and_ends_sampling(self):
        report = self.shadowed(
            kernels(),
            "endless",
            behaviours=["block-copies", "skip-kernels"],
            env={"WARPSTAT_DEADLINE_MS": "1000"},
        )
        self.assertEqual(self.done.stdout, "0 0\n")
        self.assertEqual([kernel["launches"] for kernel in report["kernels"]], [1, 1, 1])
        self.assertLessEqual(self.events().count("tool cuMemcpyDtoHAsync_v2"), 1)
        # On a busy machine, the wait for an idle device can miss the deadline first.
        for kernel in report["kernels"]:
            self.assertIn(self.missing(kernel), ["shadow-timed-out", "shadow-needs-data"])


class Activity(Shadow):
    def readings(self, *behaviours):
        """Device 1 of two launches a kernel, and stays alive until two readings were taken."""
        commands = ["device 1", f"load data {self.strided()}", Code.LAUNCH, "wait"]
        environment = harness.double_environment(*DENIED, "devices=2", *behaviours)
        (self.dir / "events").write_text("")
        with subprocess.Popen(
            [harness.WARPSTAT, "run", "--quiet", "-o", self.profile]
            + ["--cupti", harness.DOUBLE / "libcupti.so.13", "--", script(), *commands],
            env={**os.environ, **environment, **MINUTES},
            cwd=self.dir,
            stdin=subprocess.PIPE,
        ) as run:
            journal = self.dir / "events"
            harness.wait_until(
                lambda: journal.read_text().count(" nvml ") >= 2 or run.poll() is not None
            )
        self.assertEqual(run.returncode, 0)
        return self.query("select distinct kind, percent from device_activity")

    def test_bandwidth_comes_from_gpm(self):
        self.assertEqual(self.readings(), [(0, 41)])

    def test_without_gpm_it_is_busy_time(self):
        self.assertEqual(self.readings("gpm=denied"), [(1, 61)])

    def test_our_declarations_match_nvidias(self):
        header = harness.vendor("binary-tools/**/nvml.h")
        source = INPUTS / "nvml_layout.c.in"
        folders = ("-I", harness.ROOT, "-isystem", header.parent)
        self.execute("cc", "-fsyntax-only", *folders, "-x", "c", source)
