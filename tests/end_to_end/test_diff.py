"""diff on made-up profiles, whose right answers are known exactly, and on real binaries."""

import csv
import json
import re

from harness import PROGRAMS, Case, nvcc
from made_profile import TRACED, UNDER_COUNTERS, MadeProfile, validate

BLEND = PROGRAMS / "revisions/blend.cu"
STEADY = [1000, 1010, 990, 1005, 995]


def binary(live, arch=90):
    return nvcc(BLEND, f"-DLIVE={live}", "-cubin", f"-arch=sm_{arch}", suffix=".cubin")


def scaled(factor, times=STEADY):
    return [round(time * factor) for time in times]


class Diff(Case):
    def made(self, **rows):
        return MadeProfile(self.dir / f"{len(list(self.dir.iterdir()))}.db", **rows)

    def timed(self, run_times, warm_up=50_000, timing=TRACED, launches=3, device=None, **run):
        with self.made(run=run, device=device) as made:
            kernel = made.kernel("k()")
            for index, time in enumerate(run_times):
                if index:
                    made.add_run(**run)
                    made.add_process(device)
                shape = made.shape(kernel)
                made.launches(shape, [warm_up] + [time] * launches, timing)
        return made.path

    def kernels(self, *kernels):
        """Each is a name, or a name and a block size."""
        with self.made() as made:
            for kernel in kernels:
                name, block = kernel if isinstance(kernel, tuple) else (kernel, 256)
                made.launches(made.shape(made.kernel(name), block=(block, 1, 1)), [1000, 1000])
        return made.path

    def counted(self, source="simulated", code=None, **figures):
        with self.made() as made:
            made.sample(made.launched("k()", [1000, 1000], **(code or {})), source, **figures)
        return made.path

    def diff(self, *arguments, status=0):
        done = self.warpstat("diff", *arguments, "--format", "json", status=status)
        return validate(json.loads(done.stdout), "diff")

    def change(self, before, after, metric, *flags):
        (kernel,) = self.diff(before, after, *flags)["kernels"]
        return kernel["versions"][1]["metrics"][metric]

    def pairs(self, *arguments):
        return {
            tuple(version.get("name") for version in kernel["versions"]): (
                kernel["versions"][-1].get("pairing") or kernel["versions"][-1]["status"]
            )
            for kernel in self.diff(*arguments)["kernels"]
        }

    def gate(self, before, after, rule, status, reason=""):
        done = self.warpstat("diff", before, after, "--fail-on", rule, status=status)
        self.assertIn(reason, " ".join(done.stdout.split()))

    def test_time_verdicts(self):
        before = self.timed(STEADY)
        for times, verdict in [
            (scaled(1.1), "slower"),
            (scaled(0.8), "faster"),
            (STEADY, "no clear change"),
            ([800, 1400, 900, 1300, 1100], "no clear change"),
            (scaled(2)[:2], "too few runs"),
            (scaled(1.1)[:3], "slower"),
        ]:
            self.assertEqual(
                self.change(before, self.timed(times), "duration_ns")["verdict"], verdict
            )
        change = self.change(before, self.timed(scaled(1.1)), "duration_ns")
        self.assertEqual((change["value"], round(change["change"], 3)), (1100, 0.1))
        self.assertTrue(0 < change["interval"][0] < 0.1 < change["interval"][1])

    def test_a_sure_but_tiny_change_is_below_the_least_effect(self):
        before, after = self.timed([1000] * 5), self.timed([1010] * 5)
        self.assertEqual(self.change(before, after, "duration_ns")["verdict"], "no clear change")
        for effect, verdict in [(0, "slower"), ("0.9%", "slower"), (1.1, "no clear change")]:
            change = self.change(before, after, "duration_ns", "--min-effect", effect)
            self.assertEqual(change["verdict"], verdict)

    def test_many_launches_of_one_run_are_one_observation(self):
        before, after = self.timed([1000], launches=500), self.timed([2000], launches=500)
        self.assertEqual(self.change(before, after, "duration_ns")["verdict"], "too few runs")
        self.assertIn("--repeat", self.warpstat("diff", before, after).stdout)
        self.gate(before, after, "duration_ns>+5%", 3, "too few runs")

    def test_warm_up_is_set_apart(self):
        before = self.timed(STEADY, launches=1)
        after = self.timed(STEADY, launches=1, warm_up=900_000)
        self.assertEqual(self.change(before, after, "duration_ns")["change"], 0)
        once = self.timed(STEADY, launches=0, warm_up=100_000)
        self.assertEqual(self.change(before, once, "duration_ns")["change"], 1)
        self.assertIn("timed by first launches", self.warpstat("diff", before, once).stdout)

    def test_unlike_figures_are_not_compared(self):
        traced = self.timed(STEADY)
        for before, after, metric, reason in [
            (traced, self.timed(STEADY, timing=UNDER_COUNTERS), "duration_ns", "under counters"),
            (traced, self.timed(STEADY, device={"name": "Other"}), "duration_ns", "different GPUs"),
            (self.counted(), self.counted("measured"), "dram_read_bytes", "the other simulated"),
            (self.counted(), self.counted(code={"arch": "sm_80"}), "registers", "architectures"),
        ]:
            change = self.change(before, after, metric)
            self.assertEqual(change["verdict"], "not comparable")
            self.assertNotIn("change", change)
            self.assertIn(reason, " ".join(self.warpstat("diff", before, after).stdout.split()))
            self.gate(before, after, f"{metric}>+5%", 3, reason)

    def test_pairing(self):
        before = self.kernels(
            *["same()", "grew(int)", "void tile<16>()", "old()", "gone()", ("shaped()", 64)],
            *["void many<1>()", "void many<2>()"],
        )
        after = self.kernels(
            *["same()", "grew(int, int)", "void tile<32>()", "new()", "fresh()", ("shaped()", 128)],
            *["void many<3>()"],
        )
        self.assertEqual(
            self.pairs(before, after, "--pair", "old=new"),
            {
                ("same()", "same()"): "exact",
                ("shaped()", "shaped()"): "shape",
                ("grew(int)", "grew(int, int)"): "signature",
                ("void tile<16>()", "void tile<32>()"): "template",
                ("old()", "new()"): "user",
                ("gone()", None): "vanished",
                (None, "fresh()"): "added",
                ("void many<1>()", None): "vanished",
                ("void many<2>()", None): "vanished",
                (None, "void many<3>()"): "added",
            },
        )
        text = self.warpstat("diff", before, after).stdout
        self.assertIn("gone: vanished", text)
        self.assertIn("it was void tile<16>()", text)

    def test_one_kernel_at_several_shapes_pairs_by_shape(self):
        before, after = (
            self.kernels(("k()", 64), ("k()", 32)),
            self.kernels(("k()", 32), ("k()", 64)),
        )
        for kernel in self.diff(before, after)["kernels"]:
            self.assertEqual(*[version["block"] for version in kernel["versions"]])

    def test_renames_chain_through_revisions_and_keep_template_arguments(self):
        paths = [self.kernels(f"void {name}<1>()", f"void {name}<2>()") for name in "abc"]
        self.assertEqual(
            sorted(self.pairs(*paths, "--pair", "a=b", "--pair", "b=c")),
            [tuple(f"void {name}<{n}>()" for name in "abc") for n in (1, 2)],
        )

    def test_revisions_are_named_by_label_commit_or_file(self):
        paths = [
            self.timed([1], label="naive"),
            self.timed([1], revision="0123456789abcdef", dirty=1),
            self.timed([1], revision="fedcba9876543210", dirty=0),
            self.timed([1], revision="fedcba9876543210", dirty=0),
        ]
        names = [revision["name"] for revision in self.diff(*paths)["revisions"]]
        self.assertEqual(names, ["naive", "0123456789ab-dirty", "2.db", "3.db"])

    def test_rules_on_counts(self):
        clean, some, more = (self.counted(shared_load_conflicts=n) for n in (0, 100, 105))
        for before, after, condition, status in [
            (some, more, ">+0%", 1),
            (some, more, ">+5%", 0),
            (some, more, ">=+5%", 1),
            (some, more, " > +4", 1),
            (some, more, ">105", 0),
            (some, more, "<106", 1),
            (more, some, "<-4.5%", 1),
            (some, some, ">+0%", 0),
            (clean, some, ">+1000%", 1),
            (clean, clean, ">+0%", 0),
        ]:
            self.gate(before, after, "shared_load_conflicts" + condition, status)
        self.gate(clean, clean, "occupancy<50%", 0)
        self.gate(clean, clean, "occupancy<0.5", 0)
        self.gate(clean, clean, "dram_read_bytes>1kB", 0)
        self.gate(clean, clean, "dram_read_bytes>=0.001MB", 1)
        self.gate(clean, clean, "duration_ns>0.9us", 1)

    def test_a_rule_names_the_profile_that_lacks_its_figure(self):
        lacking, having = self.counted(), self.counted(warp_instructions=100)
        rule = ("--fail-on", "warp_instructions>+0")
        done = self.warpstat("diff", lacking, having, *rule, status=3)
        self.assertIn(f"in {having.name}: {lacking.name} lacks the figure: the metric", done.stdout)
        done = self.warpstat("diff", having, lacking, *rule, status=3)
        self.assertIn(f"in {lacking.name}: the metric", done.stdout)

    def test_rules_on_time(self):
        before = self.timed(STEADY)
        self.gate(before, self.timed(scaled(1.1)), "duration_ns>+5%", 1)
        self.gate(before, self.timed(scaled(1.02)), "duration_ns>+5%", 0)
        self.gate(before, self.timed(scaled(1.1)), "duration_ns>+50ns", 1)
        self.gate(before, self.timed([800, 1400, 900, 1300, 1000]), "duration_ns>+5%", 3, "noise")

    def test_what_cannot_be_judged_never_passes(self):
        both, one = self.kernels("a()", "b()"), self.kernels("a()")
        self.gate(both, one, "registers>+0", 3, "vanished")
        self.gate(both, one, "registers>255", 0)
        self.gate(both, one, "launches<1", 1, "not launched")
        self.gate(one, both, "registers>+0", 3, "no baseline")
        self.gate(one, both, "spill_store_bytes>+0", 0)
        self.gate(one, one, "shared_load_conflicts>0", 3)
        self.gate(self.kernels(), self.kernels(), "registers>0", 3, "no kernel")
        with self.made(process={"complete": 0}) as killed:
            killed.launched("a()", [1000])
        self.gate(one, killed.path, "registers>255", 3, "killed")
        self.warpstat("diff", both, one, "--fail-on", "registers>1", status=1)

    def test_a_broken_run_is_named_and_never_passes(self):
        whole = self.kernels("a()")
        for rows, cause, words in [
            ({"run": {"exit_code": 3}}, None, "exited with status 3"),
            ({"run": {"exit_code": None, "signal": 11}}, None, "signal 11"),
            ({"process": {"dropped_records": 2}}, None, "dropped"),
            ({"process": {"untimed_records": 2}}, None, "have no time"),
            ({}, "kernel-fault", "faulted"),
            ({}, "launch-rejected", "launch"),
            ({}, "records-taken", "no record"),
            ({}, "outside-window", "a part of the run"),
        ]:
            with self.made(**rows) as made:
                made.launched("a()", [1000, 1000])
                if cause:
                    made.note(cause)
            self.gate(whole, made.path, "registers>255", 3, words)
            self.gate(whole, made.path, "registers>1", 1)
            self.assertNotIn("unchanged", self.warpstat("diff", whole, made.path).stdout)
            self.diff(whole, made.path, "--fail-on", "registers>+0", status=3)

    def test_a_fault_in_another_kernel_breaks_the_run_too(self):
        with self.made() as made:
            made.launched("a()", [1000, 1000])
            made.note("kernel-fault", kernel_id=made.kernel("b()"))
        flags = ("--kernel", "^a", "--fail-on", "registers>255")
        self.warpstat("diff", self.kernels("a()"), made.path, *flags, status=3)

    def test_a_broken_baseline_blocks_only_rules_on_change(self):
        with self.made(process={"dropped_records": 1}) as made:
            made.launched("a()", [1000])
        self.gate(made.path, self.kernels("a()"), "registers>255", 0)
        self.gate(made.path, self.kernels("a()"), "launches>+0", 3, "dropped")

    def test_a_failed_revision_is_never_better(self):
        whole = self.timed(STEADY)
        failed = self.timed(scaled(0.5), launches=1, exit_code=1)
        self.assertNotRegex(self.warpstat("diff", whole, failed).stdout, "better|faster")
        (kernel,) = self.diff(whole, failed, self.timed(STEADY))["kernels"]
        self.assertNotRegex(json.dumps(kernel), '"(better|faster)"')
        self.assertEqual(kernel["versions"][2]["step"], "no clear change")
        slower = self.timed(scaled(2), exit_code=1)
        self.assertEqual(self.change(whole, slower, "duration_ns")["verdict"], "slower")

    def test_a_sweep_outlives_a_revision_that_lacks_some_shapes(self):
        sweeps = {"a()": [32, 64, 128], "b()": [32, 64], "c()": [32, 64, 128]}
        for others, flags in [([], []), (["other()"], ["--pair=a=b", "--pair=b=c"])]:
            paths = [
                self.kernels(*others, *((name, block) for block in blocks))
                for name, blocks in sweeps.items()
            ]
            self.assertIn(("a()", None, "c()"), self.pairs(*paths, *flags))

    def test_programs_that_fail_alike_are_judged(self):
        before, after = (self.timed([1000], exit_code=1) for _ in range(2))
        self.gate(before, after, "registers>+0", 0)

    def test_total_time_and_launches_are_for_one_run(self):
        before, more = self.timed(STEADY, 1000), self.timed(STEADY[:4], 1000, launches=39)
        self.gate(before, more, "duration_ns>+5%", 0)
        self.gate(before, more, "total_duration_ns>+5%", 1, "was 4.00 us")
        self.gate(before, more, "launches>+0", 1, "40, was 4")
        same = self.timed(STEADY * 2, 1000)
        self.gate(before, same, "launches>+0", 0)
        self.gate(before, same, "total_duration_ns>+5%", 0)
        self.assertNotRegex(self.warpstat("diff", before, same).stdout, "total_|launches")
        self.assertRegex(self.warpstat("diff", before, more).stdout, "(?s)total_.*launches +4 +40")

    def estimated(self, value, blocks=1024, executed="ptx", low=None, high=None):
        """A profile in which `blocks` of 1,024 were simulated, and gave that many conflicts."""
        with self.made() as made:
            shape = made.launched("k()", [1000, 1000], shared_bytes=128)
            made.sample(shape, "simulated", shared_load_conflicts=(value, "estimate"))
            made.db.execute(
                "UPDATE sample SET blocks_sampled = ?, executed = ?", (blocks, executed)
            )
            made.db.execute(
                "UPDATE sample_figure SET low = ?, high = ? WHERE bound = 'estimate'", (low, high)
            )
        return made.path

    def test_a_sample_without_a_range_proves_only_what_it_saw(self):
        clean, some = self.estimated(0, blocks=32), self.estimated(900, blocks=32)
        self.gate(clean, clean, "shared_load_conflicts>0", 3, "only some blocks")
        self.gate(clean, some, "shared_load_conflicts>0", 1)
        self.gate(some, some, "shared_load_conflicts>+5%", 3, "only some blocks")
        self.gate(self.estimated(0), some, "shared_load_conflicts>+5%", 1)

    def test_the_same_blocks_can_prove_a_breach_by_themselves(self):
        rule, before = "shared_load_conflicts>+5%", self.estimated(100, blocks=32)
        self.gate(self.estimated(0, blocks=32), before, rule, 1)
        self.gate(before, self.estimated(6400, blocks=32), rule, 1)
        self.gate(before, self.estimated(200, blocks=32), rule, 3)
        self.gate(before, self.estimated(6400, blocks=64), rule, 3)

    def test_a_range_is_judged_whole(self):
        def ranged(value, blocks):
            return self.estimated(value, blocks, low=0.8 * value, high=1.2 * value)

        sampled, complete = ranged(1000, 32), ranged(1000, 1024)
        for before, after, condition, status in [
            (sampled, sampled, ">1200", 0),
            (sampled, sampled, ">1100", 3),
            (sampled, sampled, ">900", 3),
            (sampled, sampled, ">799", 1),
            (sampled, sampled, ">+5%", 3),
            (sampled, sampled, ">+51%", 0),
            (sampled, ranged(2000, 32), ">+5%", 1),
            (complete, complete, ">1100", 3),
            (complete, complete, ">+0%", 0),
            (complete, ranged(1060, 1024), ">+5%", 1),
        ]:
            self.gate(before, after, "shared_load_conflicts" + condition, status)

    def test_estimates_of_different_models_are_not_compared(self):
        before, after = self.estimated(100), self.estimated(100, executed="machine-code")
        self.gate(before, before, "shared_load_conflicts>+0%", 0)
        self.gate(before, after, "shared_load_conflicts>+0%", 3, "different models")
        self.gate(before, after, "shared_store_conflicts>+0%", 0)

    def test_another_shape_answers_for_compiled_figures(self):
        def launched_with(*blocks, registers=32):
            with self.made() as made:
                kernel = made.kernel("k()", registers=registers)
                for block in blocks:
                    made.launches(made.shape(kernel, block=(block, 1, 1)), [1000, 1000])
            return made.path

        before = launched_with(32, 64)
        self.gate(before, launched_with(128, 256, 512), "registers>+0", 0)
        self.gate(before, launched_with(128, 256, 512, registers=40), "registers>+0", 1, "was 32")
        self.gate(before, launched_with(32), "occupancy<-1%", 3, "vanished")

    def test_renumbered_kernels_pair_by_their_code(self):
        def numbered(name, *hashes):
            with self.made() as made:
                for number, code in enumerate(hashes, 1):
                    made.launched(name % number, [1000], code_hash=code, registers=10 * code)
            return made.path

        for name in ["void each<main::{lambda()#%d}>()", "triton_poi_fused_add_%d"]:
            before = numbered(name, 1, 5, 5, 5, 7)
            self.gate(before, numbered(name, 5, 5, 5, 7), "registers>+0", 0)
            self.gate(before, numbered(name, 5, 5, 5, 5, 7), "registers>+0", 1, "50, was 10")
        self.gate(
            *(numbered("void k<%d>()", *codes) for codes in [(1, 5), (5, 1)]), "registers>+0", 1
        )

    def test_no_value_is_cut_in_a_narrow_terminal(self):
        counts = [123_456_789_012 + step for step in range(4)]
        paths = [self.counted(shared_load_conflicts=count) for count in counts]
        text = self.warpstat("diff", *paths, env={"COLUMNS": "40"}).stdout
        for count in counts:
            self.assertIn(f"~{count:,}", text)

    def test_limits_as_people_type_them(self):
        profile = self.counted(shared_load_conflicts=2000)
        for limit in ["1KB", "1 kb", "1e3", "1000 bytes", "0.001MB ", "1\u00a0kB\r"]:
            self.gate(profile, profile, f"dram_read_bytes>{limit}", 0)
            self.gate(profile, profile, f"DRAM-read-bytes \u2265 {limit}", 1)
        for limit in ["1\u00b5s", "1 \u03bcs", "1US", "0.001ms", "0ms1us"]:
            self.gate(profile, profile, f"duration_ns>{limit}", 0)
            self.gate(profile, profile, f"duration_ns>={limit}", 1)
        self.gate(profile, profile, "shared_conflicts>2k", 0)
        self.gate(profile, profile, "shared_conflicts>=2K", 1)

    def test_a_bound_is_judged_only_where_it_decides(self):
        def bounded(code_hash):
            return self.counted(code={"spill_store_bytes": (40, "at_most"), "code_hash": code_hash})

        self.gate(bounded(1), bounded(1), "spill_store_bytes>0", 3)
        self.gate(bounded(1), bounded(1), "spill_store_bytes>40", 0)
        self.gate(bounded(1), bounded(1), "spill_store_bytes>+0", 0)
        self.gate(bounded(1), bounded(2), "spill_store_bytes>+0", 3)

    def test_counters_are_compared_as_read(self):
        """Hardware's conflict count is an upper bound, but the same kind of one on both sides."""
        few, many = (
            self.counted("measured", shared_load_conflicts=(n, "at_most")) for n in (9, 90)
        )
        self.assertEqual(self.change(few, many, "shared_load_conflicts")["verdict"], "worse")
        self.gate(few, many, "shared_load_conflicts>+0%", 1)
        self.gate(many, few, "shared_load_conflicts>+0%", 0)
        self.gate(few, many, "shared_load_conflicts>50", 1)

    def test_marks_are_explained(self):
        def notes(source, **figures):
            paths = self.counted(source), self.counted(source, **figures)
            return self.warpstat("diff", *paths, "--all").stdout

        self.assertNotIn("marked", notes("measured"))
        self.assertIn("marked ~ are simulated", notes("simulated"))
        self.assertIn("lost arbitration", notes("measured", shared_store_conflicts=(9, "at_most")))

    def test_binaries_need_no_run(self):
        roomy, crowded = binary(8), binary(40)
        self.gate(roomy, crowded, "spill_store_bytes>0", 1, "blend: sm_90")
        self.gate(crowded, roomy, "spill_store_bytes>0", 0, "1 changed, 1 unchanged")
        self.gate(roomy, roomy, "duration_ns>+5%", 3)
        damaged = self.dir / "both"
        damaged.mkdir()
        (damaged / "whole").write_bytes(roomy.read_bytes())
        (damaged / "cut").write_bytes(crowded.read_bytes()[:2000])
        self.gate(roomy, damaged, "spill_store_bytes>0", 3, "truncated")

    def test_markdown_and_csv(self):
        before, after = (
            self.counted(shared_load_conflicts=100),
            self.counted(shared_load_conflicts=150),
        )
        rule = ["--fail-on", "shared_load_conflicts>+0%"]
        done = self.warpstat("diff", before, after, *rule, "--format", "markdown", status=1)
        self.assertIn(
            "| shared_load_conflicts | &#126;100 | &#126;150 | **+50% worse** |", done.stdout
        )
        self.assertIn("**breached**", done.stdout)
        self.assertIn("shared_load_conflicts>+0%: breached", done.stderr)
        text = self.warpstat("diff", before, after, "--format", "csv").stdout
        rows = [
            r for r in csv.DictReader(text.splitlines()) if r["metric"] == "shared_load_conflicts"
        ]
        self.assertEqual(
            [(row["value"], row["source"], row["verdict"], row["change"]) for row in rows],
            [("100", "simulated", "", ""), ("150", "simulated", "worse", "0.5")],
        )

    def test_names_and_labels_stay_text(self):
        hostile = b"=1|`a` </code></script>\x1b[2J\n# [x](y) @all \xff"
        paths = []
        for registers in (10, 20):
            with self.made(run={"label": hostile + b"%d" % registers}) as made:
                made.launched(hostile, [1000, 1000], registers=registers)
            paths.append(made.path)
        for format in ["table", "json", "csv", "markdown"]:
            flags = ["--fail-on", "registers>+0", "--format", format]
            text = self.warpstat("diff", *paths, *flags, status=1).stdout
            self.assertNotRegex(text, "[\x1b\udcff]|\n# ")
            if format == "csv":
                self.assertNotRegex(text, '(^|,)"?=')
            if format == "markdown":
                self.assertNotRegex(re.sub("</?code>", "", text), r"[<`\[@]|1\|")

    def test_bad_usage(self):
        one = self.kernels("a()")
        for arguments, message in [
            ([], "from 2 to 64"),
            (["absent"], "absent"),
            (["/bin/sh"], "not a profile, and holds no CUDA device code"),
            ([one, "--fail-on", "registres>1"], "did you mean registers?"),
            ([one, "--fail-on", "registers"], "quote the rule"),
            ([one, "--fail-on", "registers>nan"], "expected a number"),
            ([one, "--fail-on", "duration_ns>5%"], "needs a sign"),
            ([one, "--fail-on", "registers>5ms"], "not a unit of registers"),
            ([one, "--pair", "a"], "OLD=NEW"),
            (
                [one, "--pair", "a=typo"],
                "pairs nothing: no later revision has a kernel called 'typo'",
            ),
            ([one, "--fail-on", "spills>0"], "did you mean spill_store_bytes?"),
            ([one, "--fail-on", "speed>0"], "report --detail"),
            ([one, "--fail-on", "occupancy>50"], "write 50% or 0.5"),
            ([one, "--fail-on", "registers>1,stack_bytes>0"], "its own --fail-on"),
            ([one, "--fail-on", "stack_bytes>1,024"], "write the number plainly"),
            ([one, "--fail-on", "stack_bytes>1K"], "which takes B, KiB,"),
            ([one, "--min-effect", "2,5"], "not a percentage"),
        ]:
            self.assertIn(message, self.warpstat("diff", one, *arguments, status=2).stderr)
