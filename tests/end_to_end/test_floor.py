"""The time floor, and the verdicts of diff that rest on it."""

import json
import sys

from browser import Browser
from harness import NO_COMPILER, PROGRAMS, ROOT, Case, nvcc, nvcc_for_double, values
from made_profile import MadeProfile, validate

LIMITS = PROGRAMS / "floor/limits.cu"
THREADS, ROUNDS = 164 * 256, 512
WARPS = THREADS // 32


class Counts(Case):
    def kernels(self):
        report = validate(self.report(), "report")
        return {kernel["name"].split("(")[0]: kernel for kernel in report["kernels"]}

    def test_each_kernel_meets_its_own_limit(self):
        self.simulate(nvcc(LIMITS, "-arch=sm_86"), flags=("--gpu", "RTX 3090"))
        kernels = self.kernels()
        # An RTX 3090 has 82 multiprocessors, at 1,695 MHz.
        warps_ns = WARPS / 82 / 1.695
        for name, limiter, floor_ns in [
            ("doubles", "FP64", ROUNDS * 32 / 2 * warps_ns),
            ("sines", "special", ROUNDS * 32 / 16 * warps_ns),
            ("products", "tensor", 16 * 16**3 / 256 * warps_ns),
            ("stream", "DRAM", THREADS * 4 / 936.096),
            ("columns", "L1", (32 * 32 + 1) * warps_ns),
            ("one_address", "L2", THREADS / 1.695),
            ("floats", "issue", values(kernels["floats"])["warp_instructions"] / 4 / 82 / 1.695),
        ]:
            with self.subTest(name):
                floor = kernels[name]["metrics"]["floor_ns"]
                self.assertEqual((kernels[name]["limiter"], floor["bound"]), (limiter, "at_least"))
                self.assertAlmostEqual(floor["value"] / floor_ns, 1, places=2)
        self.assertEqual(kernels["floats"]["resources"][1]["name"], "FP32")
        self.assertEqual(values(kernels["floats"])["flops"], 2 * ROUNDS * THREADS)
        self.assertEqual(values(kernels["sparse_lanes"])["flops"], 2 * ROUNDS * THREADS / 4)
        self.assertEqual(values(kernels["products"])["flops"], 2 * 16 * 16**3 * WARPS)
        self.assertEqual(values(kernels["columns"])["l2_read_sectors"], 128 * 164)
        self.assertRegex(
            self.warpstat("report", self.profile).stdout, r"doubles .* ~FP64 >=77\.3 us"
        )

    def test_a_sample_of_addresses_counts_the_arithmetic_that_it_skips(self):
        program = nvcc_for_double(LIMITS)
        self.simulate(program)
        whole = self.kernels()
        self.on_double(program, behaviours=["deny-counters", "quick-host"])
        for name, kernel in self.kernels().items():
            sampled = values(kernel)
            self.assertLess(kernel["blocks_sampled"], 164)
            for key in ("warp_instructions", "flops", "l1_wavefronts"):
                self.assertEqual(sampled[key], values(whole[name])[key], (name, key))
            self.assertAlmostEqual(
                sampled["floor_percent_of_duration"],
                100 * sampled["floor_ns"] / sampled["duration_ns"],
            )

    def test_ptx_gives_its_arithmetic_and_no_issue_time(self):
        self.simulate(nvcc(LIMITS, "-arch=compute_86", "-code=compute_86"), env=NO_COMPILER)
        kernels = self.kernels()
        self.assertEqual(
            (kernels["floats"]["executed"], kernels["floats"]["limiter"]), ("ptx", "FP32")
        )
        self.assertEqual(values(kernels["floats"])["flops"], 2 * ROUNDS * THREADS)
        self.assertEqual(values(kernels["products"])["flops"], 2 * 16 * 16**3 * WARPS)

    def test_more_arithmetic_is_worse_and_fails_a_rule(self):
        paths = [self.dir / "good.db", self.dir / "bad.db"]
        for self.profile, macro in zip(paths, ["-DGOOD", "-DBAD"]):
            self.simulate(nvcc_for_double(PROGRAMS / "faults/gate_blind.cu", macro))
        kernels = json.loads(self.warpstat("diff", *paths, "--format=json").stdout)["kernels"]
        self.assertEqual([each["versions"][1]["overall"] for each in kernels], ["worse"] * 3)
        for rule in ("warp_instructions>+10%", "flops>+0", "floor_ns>+20%", "floor_ns>1us"):
            self.warpstat("diff", *paths, "--kernel=math", "--fail-on", rule, status=1)
            self.warpstat("diff", paths[0], paths[0], "--fail-on", rule)

    def test_floors_and_verdicts_agree_with_measured_times(self):
        script = ROOT / "scripts/floor-accuracy"
        table = self.execute(sys.executable, script, "sgemm", "--sample-blocks", 4).stdout
        self.assertIn("Of 14 pairs 1.5x apart: 14 right, 0 wrong.", table)


class Verdicts(Case):
    def revision(self, floor_ns, times=(), name="k()", device=None, grid=100, code=None, **figures):
        """On 100 multiprocessors at 1 GHz, with a run for each time."""
        path = self.dir / f"revision {len(list(self.dir.iterdir()))}.db"
        device = {"clock_hz": 10**9, **(device or {})}
        with MadeProfile(path, device=device) as made:
            kernel = made.kernel(name, **(code or {}))
            for index, time in enumerate(times or [None]):
                if index:
                    made.add_run()
                    made.add_process(device)
                shape = made.shape(kernel, grid=(grid, 1, 1))
                made.launches(shape, [time] * 3, timing=0 if time else 2)
                work = {"dram_read_bytes": 0, "dram_write_bytes": 0, **figures}
                made.sample(shape, "simulated", warp_instructions=400 * floor_ns, **work)
        return path

    def versions(self, *arguments):
        diff = json.loads(self.warpstat("diff", *arguments, "--format=json").stdout)
        (kernel,) = validate(diff, "diff")["kernels"]
        return kernel["versions"][1:]

    def verdict(self, before, after):
        (version,) = self.versions(before, after)
        return version["overall"], version.get("overall_basis")

    def test_the_last_wave_of_blocks_counts_in_full(self):
        for grid, floor_ns in [(1, 100_000), (100, 1000), (125, 1600)]:
            (kernel,) = self.report(self.revision(1000, grid=grid))["kernels"]
            self.assertAlmostEqual(values(kernel)["floor_ns"], floor_ns)

    def test_floors_within_a_fifth_give_no_verdict(self):
        baseline = self.revision(1200)
        unclear = "no clear change"
        for floor_ns, expected in [
            (999, "better"),
            (1001, unclear),
            (1439, unclear),
            (1441, "worse"),
        ]:
            (version,) = self.versions(baseline, self.revision(floor_ns))
            self.assertEqual(version["overall"], expected)
            self.assertEqual(version["metrics"]["floor_ns"]["verdict"], expected)

    def test_times_come_before_floors(self):
        steady = self.revision(100, [1000, 1001, 999])
        self.assertEqual(
            self.verdict(steady, self.revision(50, [1050, 1051, 1049])), ("worse", "time")
        )
        self.assertEqual(
            self.verdict(steady, self.revision(50, [1100])), ("no clear change", "time")
        )
        self.assertEqual(self.verdict(steady, self.revision(200, [500])), ("better", "time"))
        self.assertEqual(self.verdict(steady, self.revision(200)), ("worse", "floor"))

    def test_a_floor_that_is_low_for_another_reason_is_not_better(self):
        baseline = self.revision(1000)
        for change in (
            {"device": {"name": "Another GPU"}},
            {"host_memory_bytes": 10**9},
            {"l1_wavefronts": (1, "at_least")},
        ):
            self.assertEqual(
                self.verdict(baseline, self.revision(10, **change))[0], "no clear change"
            )

    def test_the_price_of_a_better_revision_is_not_called_worse(self):
        code = {"registers": 128, "shared_bytes": 8192}
        paths = self.revision(7000), self.revision(100, code=code, shared_load_wavefronts=10**6)
        text = self.warpstat("diff", *paths).stdout
        self.assertRegex(
            text.splitlines()[1], r"k +better +at least ~100 ns \(issue\), was ~7.00 us"
        )
        self.assertNotIn("worse", text)
        self.assertRegex(text, r"floor_ns +\S+ us +\S+ ns +better\n")
        self.assertIn("**better**", self.warpstat("diff", *paths, "--format=markdown").stdout)

    def test_a_ladder_of_lone_kernels_shows_each_step(self):
        steps = {"naive": 9000, "tiled": 1000, "padded": 1100, "unrolled": 2000}
        paths = [self.revision(floor_ns, name=f"{name}()") for name, floor_ns in steps.items()]
        self.assertEqual(
            [
                (each["pairing"], each["overall"], each.get("step"))
                for each in self.versions(*paths)
            ],
            [
                ("alone", "better", None),
                ("alone", "better", "no clear change"),
                ("alone", "better", "worse"),
            ],
        )
        renames = [f"--pair=naive={name}" for name in list(steps)[1:]]
        self.assertEqual(
            [each["pairing"] for each in self.versions(*paths, *renames)], ["user"] * 3
        )

    def test_a_step_in_time_is_against_the_revision_before(self):
        paths = [self.revision(1, [time, time + 1, time - 1]) for time in (2000, 1000, 1100)]
        last = self.versions(*paths)[1]
        self.assertEqual((last["overall"], last["step"]), ("better", "worse"))

    def test_no_labels_collide_with_twelve_revisions(self):
        paths = [self.revision(1000 + i, flops=10**7, dram_read_bytes=10**6) for i in range(12)]
        page = self.dir / "diff.html"
        self.warpstat("diff", *paths, "-o", page)
        browser = Browser()
        self.addCleanup(browser.close)
        browser.open(page)
        self.assertEqual(browser.problems, [])
        self.assertEqual(len(browser.each(".roofline circle")), 12)
        self.assertEqual(len(browser.each(".shares .busiest")), 12)
        boxes = browser.each(
            ".roofline text, .bars > span, .shares > *", "node.getBoundingClientRect().toJSON()"
        )
        for index, a in enumerate(boxes):
            for b in boxes[:index]:
                across = min(a["right"], b["right"]) - max(a["left"], b["left"])
                down = min(a["bottom"], b["bottom"]) - max(a["top"], b["top"])
                self.assertLessEqual(min(across, down), 0, (a, b))
