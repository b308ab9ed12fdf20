"""Simulated DRAM traffic as a user meets it: named GPUs, findings, ranges and older profiles."""

import sqlite3

import harness

PROGRAMS = harness.ROOT / "tests/programs/dram"
FORMAT_1 = harness.ROOT / "tests/fixtures/format-1.db"
MIB = 1 << 20
DENIED = ["deny-counters", "skip-kernels"]


def findings(kernel):
    return {finding["kind"]: finding for finding in kernel["findings"]}


def portable(name):
    """For the cases' sm_80 and sm_86 alike."""
    return harness.nvcc(PROGRAMS / name, "-arch=sm_80", "-lineinfo")


class Gpus(harness.Case):
    def test_the_gpu_decides_whether_a_table_is_read_again(self):
        self.simulate(portable("rows.cu"), flags=["--gpu", "rtx 3080"])
        sweep = self.kernel(self.report(), "sweep")
        self.assertEqual(harness.values(sweep)["footprint_read_bytes"], 8 * MIB)
        self.assertAlmostEqual(harness.values(sweep)["dram_read_bytes"] / MIB, 32, delta=1)
        self.assertIn("8.00 MiB from DRAM 4 times over", findings(sweep)["rereads"]["evidence"])
        table = self.warpstat("report", self.profile).stdout
        self.assertIn("the simulated GeForce RTX 3080 (sm_86)", table)
        self.assertIn("rows.cu:5", table)

        self.profile.unlink()
        self.simulate(portable("rows.cu"), flags=["--gpu", "NVIDIA A100-SXM4-40GB"])
        sweep = self.kernel(self.report(), "sweep")
        self.assertEqual(harness.values(sweep)["dram_read_bytes"], 8 * MIB)
        self.assertEqual(findings(sweep), {})

    def test_a_wrong_gpu_is_refused_before_the_program_runs(self):
        for flags, env, wanted in [
            (["--simulate", "--gpu", "A1000"], {}, "A100-SXM4-40GB"),
            (["--simulate"], {"WARPSTAT_GPU": "A1000"}, "A100-SXM4-40GB"),
            (["--simulate", "--gpu", "t4", "--arch", "sm_90"], {}, "is an sm_75"),
            (["--gpu", "t4"], {}, "needs --simulate"),
        ]:
            done = self.record("touch", "ran", flags=flags, env=env, status=None)
            self.assertIn(wanted, done.stderr)
            self.assertFalse((self.dir / "ran").exists())


class Traffic(harness.Case):
    def test_reading_back_and_reading_twice_cost_nothing(self):
        self.simulate(portable("read_back.cu"), flags=["--gpu", "A10"])
        report = self.report()
        for name, size in [("write_then_read", MIB), ("row_twice", 16 * MIB)]:
            self.assertEqual(harness.values(self.kernel(report, name))["dram_read_bytes"], size)
            self.assertEqual(findings(self.kernel(report, name)), {})

    def test_pinned_memory_is_not_dram(self):
        program = harness.nvcc_for_double(PROGRAMS / "pinned.cu")
        for run in (self.simulate, lambda each: self.on_double(each, behaviours=DENIED)):
            self.profile.unlink(missing_ok=True)
            run(program)
            kernel = self.kernel(self.report(), "negate")
            self.assertEqual(harness.values(kernel)["dram_read_bytes"], 0)
            self.assertEqual(harness.values(kernel)["host_memory_bytes"], 4 * MIB)
            self.assertIn("4.00 MiB of pinned", findings(kernel)["host-memory"]["evidence"])


class Samples(harness.Case):
    def assert_like_a_full_simulation(self, source, *arguments):
        program = harness.nvcc_for_double(PROGRAMS / source)
        self.simulate(program, *arguments)
        whole = self.report()
        self.profile.unlink()
        self.on_double(program, *arguments, behaviours=DENIED)
        for kernel in self.report()["kernels"]:
            wanted = harness.values(self.kernel(whole, kernel["name"]))
            for key in ("dram_read_bytes", "footprint_read_bytes", "footprint_write_bytes"):
                figure = kernel["metrics"][key]
                # `slice` stores only if its data say so, which no sample can rule out.
                self.assertEqual(figure.get("cause"), None if wanted[key] else "unseen-blocks")
                self.assertAlmostEqual(figure["value"], wanted[key], delta=0.05 * wanted[key])

    def test_windows_of_a_matrix(self):
        self.assert_like_a_full_simulation("submatrix.cu")

    def test_causal_attention(self):
        self.assert_like_a_full_simulation("causal.cu", 16, 8)

    def test_causal_attention_whose_long_blocks_exceed_the_budget(self):
        program = harness.nvcc_for_double(PROGRAMS / "causal.cu")
        for tiles, heads in [(64, 32), (512, 8)]:
            self.profile.unlink(missing_ok=True)
            self.on_double(program, tiles, heads, behaviours=DENIED)
            figure = self.kernel(self.report(), "attn")["metrics"]["dram_read_bytes"]
            self.assertNotIn("cause", figure)
            self.assertAlmostEqual(figure["value"] / (2 * tiles * heads * 16384), 1, delta=0.1)

    def test_unpredictable_addresses_give_a_range_and_no_percentage(self):
        program = harness.nvcc_for_double(PROGRAMS / "rows.cu", "-lineinfo")
        self.on_double(program, behaviours=DENIED, flags=["--sample-blocks", 32])
        metrics = self.kernel(self.report(), "pick")["metrics"]
        self.assertLess(metrics["dram_read_bytes"]["low"], 4 * MIB)
        self.assertGreaterEqual(metrics["dram_read_bytes"]["high"], 8 * MIB)
        self.assertEqual(metrics["dram_percent_of_peak"]["missing"], "unpredictable-addresses")
        table = self.warpstat("report", self.profile).stdout
        self.assertRegex(table, r"pick .* ~[\d.]+( \w+/s)?-[\d.]+ \w+/s")
        self.assertIn("rows.cu:13", table)


class OlderProfiles(harness.Case):
    def test_their_simulated_bytes_are_footprints(self):
        self.warpstat("merge", "-o", self.profile, FORMAT_1)
        with sqlite3.connect(self.profile) as database:
            measured = "SELECT id FROM sample WHERE source = 'measured'"
            database.execute(f"DELETE FROM sample_figure WHERE sample_id IN ({measured})")
        database.close()
        metrics = self.kernel(self.report(), "transpose(")["metrics"]
        self.assertEqual(metrics["footprint_read_bytes"]["value"], 4 * MIB)
        self.assertEqual(metrics["dram_read_bytes"], {"value": None, "missing": "footprint-only"})
        self.assertIn("~8.00 MiB footprint", self.warpstat("report", self.profile).stdout)

        newer = self.dir / "newer.db"
        demo = harness.nvcc_for_double(harness.ROOT / "examples/demo.cu")
        self.simulate(demo, flags=["-o", newer])
        rule = ["--fail-on", "dram_read_bytes>+1000%"]
        done = self.warpstat("diff", self.profile, newer, *rule, status=None)
        self.assertNotEqual(done.returncode, 0)
        self.assertRegex(done.stdout, r"dram_read_bytes +- +~4.00 MiB\n")
