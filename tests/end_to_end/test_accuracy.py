"""The quick cases of scripts/accuracy: simulated counts against counters read on real GPUs."""

import sys

import harness

# Between them, these have a measurement other than 0 of each shared and global count.
QUICK = ["tile_columns", "stage_quads", "gemm_quads", "turn_doubles"]
SAMPLED = ["local_sweeps", "pairs_small", "scatter_sums", "turn_pairs"]


class Accuracy(harness.Case):
    def accuracy(self, *arguments, **options):
        script = harness.ROOT / "scripts/accuracy"
        return self.execute(sys.executable, script, *arguments, **options).stdout

    def test_quick_cases_are_within_tolerance(self):
        self.assertIn("4 of 4 launches ran correctly", self.accuracy(*QUICK))

    def test_samples_of_large_cases_are_within_tolerance(self):
        table = self.accuracy("--sample-blocks", 32, "--gpu", "RTX", *SAMPLED)
        self.assertIn("4 of 4 launches ran correctly", table)
        for metric in ("shared_conflicts_per_wavefront", "dram_read_bytes", "dram_write_bytes"):
            self.assertIn(f"\n| `{metric}` | ", table)

    def test_local_sectors_match_and_a_miss_in_dram_is_named(self):
        table = self.accuracy("--sample-blocks", 32, "gemm_local", status=1)
        self.assertIn("\n| `local_load_sectors` | 1 | ", table)
        self.assertNotIn("out of tolerance", table)
        self.assertIn("gemm_local, GeForce RTX 4090 (0.", table)

    def test_the_transposition_conflicts_as_an_rtx_a4500_measured(self):
        self.simulate(
            harness.nvcc(harness.HARDWARE / "transpose_conflict.cu", "-arch=sm_86", "-O2")
        )
        figures = harness.values(self.kernel(self.report(), "transpose_conflict"))
        self.assertEqual(figures["shared_load_conflicts"], 65_011_712)
        self.assertEqual(figures["dram_read_bytes"], 256 << 20)
