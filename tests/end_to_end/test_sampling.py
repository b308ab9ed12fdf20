"""Beside a GPU: which launches and blocks are sampled, and what the figures then claim."""

import shutil
import unittest

import harness
import uneven_corpus

INPUTS = harness.PROGRAMS / "sampling"
DENIED = ("deny-counters", "skip-kernels")
STEPS_CONFLICTS = 2048 * 8 * 31  # in each round


def program(name):
    return harness.nvcc_for_double(INPUTS / f"{name}.cu", "-lineinfo")


class Sampling(harness.Case):
    def sample(self, *command, behaviours=DENIED, **options):
        self.profile.unlink(missing_ok=True)
        (self.dir / "events").unlink(missing_ok=True)
        behaviours = (*behaviours, "quick-host", "audit-memory", "journal=events")
        self.done = self.on_double(*command, behaviours=behaviours, **options)
        return self.report()["kernels"]

    def case(self, name, **options):
        return self.sample(program("cases"), name, **options)

    def events(self):
        return (self.dir / "events").read_text()

    def assert_never_held(self):
        self.assertNotRegex(self.events(), "tool cu(CtxRecordEvent|CtxSynchronize|Memcpy)")

    def gate(self, rule, *flags):
        profiles = (self.profile, self.profile)
        return self.warpstat("diff", *profiles, "--fail-on", rule, *flags, status=None).returncode

    def beside_truth(self, *command):
        """Each kernel's sampled figures, with the values of a full simulation."""
        self.profile.unlink(missing_ok=True)
        self.simulate(*command)
        truths = {kernel["name"]: harness.values(kernel) for kernel in self.report()["kernels"]}
        return [(kernel["metrics"], truths[kernel["name"]]) for kernel in self.sample(*command)]


def conflicts(kernel):
    return kernel["metrics"]["shared_conflicts"]


class Background(Sampling):
    def steps(self, *arguments, behaviours=("deny-counters",), **options):
        """Without the audit, which would hash all memory for each of the launches."""
        self.profile.unlink(missing_ok=True)
        behaviours = (*behaviours, "skip-kernels", "quick-host", "journal=events")
        self.on_double(program("steps"), *arguments, behaviours=behaviours, **options)
        return [conflicts(kernel) for kernel in self.report()["kernels"]]

    def assert_all_right(self, figures, rounds):
        self.assertEqual([figure["value"] for figure in figures], [STEPS_CONFLICTS * rounds] * 100)
        self.assert_never_held()

    def test_a_hundred_kernels(self):
        self.assert_all_right(self.steps(2, "plain", 256), 256)

    def test_a_captured_graph_even_where_counters_are_open(self):
        self.assert_all_right(self.steps(2, "graph", behaviours=()), 16)
        self.assertEqual(
            self.query("select distinct weight from sample where executed notnull"), [(2,)]
        )

    def test_a_device_that_never_goes_idle(self):
        self.assert_all_right(self.steps(1, behaviours=("deny-counters", "busy-context")), 16)

    @unittest.skipUnless(shutil.which("mpirun"), "needs Open MPI")
    def test_two_ranks(self):
        self.execute(
            *("mpirun", "--allow-run-as-root", "--oversubscribe", "-n", 2),
            *(harness.WARPSTAT, "run", "-o", self.profile),
            *("--cupti", harness.DOUBLE / "libcupti.so.13", "--", program("steps"), 1),
            env=harness.double_environment("skip-kernels", "quick-host", "journal=events"),
        )
        self.assert_all_right([conflicts(kernel) for kernel in self.report()["kernels"]], 16)

    def test_what_the_budget_leaves_at_exit_has_a_cause(self):
        figures = self.steps(1, "graph", 256, env={"WARPSTAT_BUDGET_MS": "1"})
        self.assertEqual(len(figures), 100)
        self.assertIn("sampling-budget", [figure.get("missing") for figure in figures])

    def test_nodes_that_are_added_and_updated(self):
        found = [(k["grid"][0], k["launches"], conflicts(k)["value"]) for k in self.case("nodes")]
        self.assertEqual(sorted(found), [(1, 1, 1), (2, 3, 2 * 7)])

    def test_the_same_through_the_calls_for_any_kind_of_node(self):
        found = [(k["grid"][0], conflicts(k)["value"]) for k in self.case("generic-nodes")]
        self.assertEqual(sorted(found), [(1, 1), (2, 2 * 3), (3, 3 * 7)])

    def test_slow_paths_of_arithmetic_hold_nothing_back_and_pass_a_gate(self):
        (kernel,) = self.case("arithmetic")
        self.assertLess(kernel["blocks_sampled"], kernel["grid"][0])
        self.assertEqual(conflicts(kernel), {"value": 0, "source": "simulated"})
        self.assert_never_held()
        self.assertEqual(self.gate("shared_conflicts>0"), 0)

    def test_code_that_is_not_followed_leaves_a_lower_bound(self):
        (kernel,) = self.case("iteration")
        for key in ("warp_instructions", "flops"):
            figure = kernel["metrics"][key]
            self.assertEqual(
                (figure["bound"], figure["cause"]), ("at_least", "shadow-skipped-code")
            )
        self.assertEqual(self.gate("warp_instructions>1000"), 3)
        self.assertEqual(self.gate("fp64_instructions>0"), 0)

    def test_a_node_that_needs_data_says_so(self):
        (kernel,) = self.case("captured-data")
        self.assertEqual(kernel["metrics"]["shared_load_conflicts"]["missing"], "shadow-needs-data")

    def test_a_kernel_that_may_wait_is_not_counted(self):
        self.case("waiting", behaviours=["skip-kernels"])
        self.assertNotIn("counted _Z8consumer", self.events())
        self.assertIn("counted _Z8producer", self.events())
        self.assertIn("may-wait", harness.causes(self.report()))


class Graphs(Sampling):
    def test_nodes_weigh_as_often_as_they_ran(self):
        for name in ("buckets", "changed", "updated", "nested"):
            with self.subTest(name):
                (kernel,) = self.sample(program("graphs"), name)
                self.assertAlmostEqual(conflicts(kernel)["value"], 0.9 * 31)
                self.assertNotIn("bound", conflicts(kernel))

    def test_a_change_that_was_not_followed_passes_no_gate(self):
        (kernel,) = self.sample(program("graphs"), "unfollowed")
        self.assertEqual(conflicts(kernel)["cause"], "unseen-launches")
        self.assertEqual(self.gate("shared_conflicts>30"), 3)

    def test_accesses_that_need_no_data_are_counted_without_it(self):
        report = {"kernels": self.sample(program("graphs"), "data")}
        rotated, summed = (self.kernel(report, name)["metrics"] for name in ("rotated", "summed"))
        self.assertEqual(rotated["shared_conflicts"], {"value": 31, "source": "simulated"})
        self.assertEqual(rotated["global_store_sectors"], {"value": 4, "source": "simulated"})
        self.assertEqual(
            rotated["global_load_sectors"],
            {"value": 4, "source": "simulated", "bound": "at_least", "cause": "shadow-needs-data"},
        )
        self.assertEqual(summed["shared_atomic_conflicts"]["missing"], "shadow-needs-data")
        self.assertEqual(self.gate("shared_conflicts>0", "--kernel", "summed"), 3)
        self.assert_never_held()


class Launches(Sampling):
    def test_pointers_count_by_distance_equality_and_kind_of_memory(self):
        keys = ("global_store_sectors", "footprint_read_bytes", "host_memory_bytes")
        for figures, truth in self.beside_truth(program("pointers")):
            for key in keys:
                self.assertAlmostEqual(figures[key]["value"], truth[key])
                self.assertNotIn("bound", figures[key])

    def test_launches_that_differ_are_sampled_more_often(self):
        ((figures, truth),) = self.beside_truth(program("cases"), "frontier")
        key = "global_store_sectors"
        self.assertAlmostEqual(figures[key]["value"] / truth[key], 1, delta=0.3)

    def test_a_pick_of_launches_does_not_speak_for_other_arguments(self):
        for behaviours in (DENIED, ()):
            (kernel,) = self.case("growing", flags=["--launch-count", 4], behaviours=behaviours)
            self.assertEqual(
                kernel["metrics"]["shared_store_conflicts"]["cause"], "unseen-launches"
            )
            self.assertEqual(self.gate("shared_store_conflicts>100"), 3)
        (kernel,) = self.case("growing", flags=["--launch-count", 1000])
        self.assertEqual(conflicts(kernel), {"value": 500.5, "source": "simulated"})

    def test_equal_samples_do_not_show_that_unseen_launches_are_equal(self):
        self.case("data")
        for rule in ("shared_wavefronts>+10%", "floor_ns>+10%", "floor_ns>1ms"):
            self.assertEqual(self.gate(rule), 3, rule)

    def test_arguments_that_cycle(self):
        (kernel,) = self.sample(program("changing_arguments"))
        self.assertEqual(conflicts(kernel), {"value": 253_952, "source": "simulated"})

    def test_the_same_under_counters_with_the_line(self):
        (kernel,) = self.sample(program("changing_arguments"), behaviours=())
        figure = kernel["metrics"]["shared_load_conflicts"]
        self.assertEqual((figure["source"], figure["bound"]), ("measured", "estimate"))
        self.assertEqual((figure["value"], figure["simulated"]["value"]), (253_952, 253_952))
        self.assertIn("changing_arguments.cu:11", self.warpstat("report", self.profile).stdout)
        self.assertEqual(
            self.query("select shared_load_conflicts from kernel_summary"), [(253_952,)]
        )

    def test_arguments_that_never_repeat(self):
        (kernel,) = self.case("growing")
        figure = conflicts(kernel)
        self.assertLess(kernel["launches_sampled"], 100)
        self.assertAlmostEqual(figure["value"] / 500.5, 1, delta=0.1)
        self.assertTrue(figure["low"] < 500.5 < figure["high"])

    def test_a_zero_that_follows_data_passes_no_gate(self):
        (kernel,) = self.case("data")
        self.assertEqual((kernel["launches_sampled"], conflicts(kernel)["value"]), (3, 0))
        self.assertIn("none seen", self.warpstat("report", self.profile).stdout)
        self.assertEqual(self.gate("shared_conflicts>0"), 3)
        self.case("data", flags=["--launch-count", 20])
        self.assertEqual(self.gate("shared_conflicts>0"), 0)


class Blocks(Sampling):
    def test_work_that_grows_along_the_grid(self):
        causal = harness.nvcc_for_double(harness.PROGRAMS / "dram/causal.cu")
        for tiles, heads in [(64, 32), (256, 8), (512, 8)]:
            (kernel,) = self.sample(causal, tiles, heads)
            figure = kernel["metrics"]["global_load_sectors"]
            truth = heads * (tiles + tiles * (tiles + 1) // 2) * 512
            self.assertAlmostEqual(figure["value"] / truth, 1, delta=0.05)
            self.assertTrue(figure["low"] <= truth <= figure["high"])

    def test_irregular_kernels(self):
        report = {"kernels": self.sample(program("irregular"))}
        self.assertEqual(conflicts(self.kernel(report, "worklist"))["value"], 40_672)
        report = {"kernels": self.sample(program("irregular"), flags=["--sample-blocks", 32])}
        self.assertEqual(conflicts(self.kernel(report, "worklist"))["cause"], "unseen-blocks")
        self.assertEqual(
            self.kernel(report, "tickets")["metrics"]["global_load_sectors"],
            {"value": 131_072, "source": "simulated", "bound": "at_least", "cause": "work-queue"},
        )

    def test_a_regular_sample_gates_instructions_and_bytes(self):
        self.simulate(program("cases"), "regular")
        (whole,) = map(harness.values, self.report()["kernels"])
        (kernel,) = self.case("regular")
        self.assertLess(kernel["blocks_sampled"], kernel["grid"][0])
        for key in ("warp_instructions", "l1_wavefronts", "footprint_write_bytes"):
            self.assertEqual(self.gate(f"{key}>{1.2 * whole[key]:f}"), 0, key)
            self.assertEqual(self.gate(f"{key}>{0.8 * whole[key]:f}"), 1, key)
        self.assertEqual(self.gate("footprint_read_bytes>0"), 0)
        self.assertEqual(self.gate("host_memory_bytes>0"), 0)

    def test_a_block_outside_the_sample_may_hide_any_work(self):
        self.case("rare", flags=["--sample-blocks", 32])
        for rule in ("warp_instructions>1M", "flops>1000", "dram_read_bytes>1MB"):
            self.assertEqual(self.gate(rule), 3, rule)

    def test_code_that_no_block_can_reach_hides_no_conflict(self):
        (kernel,) = self.case("padded")
        self.assertLess(kernel["blocks_sampled"], 25 * 25)
        self.assertEqual(self.gate("shared_conflicts>0"), 0)

    def test_footprints_that_the_model_follows_poorly_stay_in_range(self):
        for figures, truth in self.beside_truth(program("cases"), "odd-footprints"):
            for key in ("footprint_read_bytes", "footprint_write_bytes"):
                figure = figures[key]
                ends = figure.get("low", figure["value"]), figure.get("high", figure["value"])
                self.assertTrue(ends[0] <= truth[key] <= ends[1], (figure, truth[key]))

    def test_arguments_that_overlap(self):
        (kernel,) = self.sample(program("aliasing"))
        self.assertEqual(conflicts(kernel), {"value": 31, "source": "simulated"})

    def test_every_sampled_figure_has_a_range(self):
        for kernel in self.sample(program("uneven"), 1):
            unranged = [
                key
                for key, figure in kernel["metrics"].items()
                if figure.get("bound") == "estimate" and figure["value"] and "high" not in figure
            ]
            # The first two are a range themselves, and the last is derived from a lower bound.
            self.assertLessEqual(
                set(unranged), {"dram_bytes_low", "dram_bytes_high", "floor_percent_of_duration"}
            )

    def test_ranges_hold_for_uneven_kernels(self):
        trials = uneven_corpus.trials(self, seed=1)
        self.assertGreaterEqual(sum(trial.holds() for trial in trials), 0.9 * len(trials))
        self.assertEqual([trial for trial in trials if trial.passes_wrongly], [])
