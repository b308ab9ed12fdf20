"""Gates on real revisions of programs: a regression never passes, and a harmless change does."""

import json

from harness import NVCC, PROGRAMS, ROOT, Case, nvcc, nvcc_for_double, values
from made_profile import validate

FAULTS = PROGRAMS / "faults"
DENIED = ["deny-counters", "quick-host"]


class Gates(Case):
    def revisions(self, case, behaviours=None, flags=(), statuses=(0, 0)):
        """Both revisions of gate.cu: on the double, or else on the simulated device."""
        paths = []
        for bad, status in enumerate(statuses):
            self.profile = self.dir / f"{len(list(self.dir.iterdir()))}.db"
            program = nvcc_for_double(FAULTS / "gate.cu", f"-DBAD={bad}")
            if behaviours is None:
                self.simulate(program, case, flags=flags, status=status)
            else:
                self.on_double(program, case, behaviours=behaviours, flags=flags, status=status)
            paths.append(self.profile)
        return paths

    def gate(self, paths, rule, status, *flags):
        done = self.warpstat(
            "diff", *paths, "--fail-on", rule, *flags, "--format=json", status=status
        )
        return validate(json.loads(done.stdout), "diff")

    def test_conflicts_of_atomics_and_copies(self):
        for behaviours in (None, DENIED):
            good, bad = self.revisions("atomics", behaviours)
            for key, kernels in [("shared", 2), ("shared_atomic", 1), ("shared_copy", 1)]:
                (rule,) = self.gate([good, bad], f"{key}_conflicts>+0%", 1)["rules"]
                self.assertEqual(len(rule["failures"]), kernels)
            self.gate([good, good], "shared_conflicts>0", 0)
            for kernel in self.report(bad)["kernels"]:
                self.assertEqual(values(kernel)["shared_conflicts"], 31)

    def test_new_conflicts_are_called_worse(self):
        paths = [self.dir / "good.db", self.dir / "bad.db"]
        for self.profile, macro in zip(paths, ["-DGOOD", "-DBAD"]):
            self.simulate(nvcc_for_double(FAULTS / "gate_blind.cu", macro))
        verdicts = {
            kernel["name"].split("(")[0]: kernel["versions"][1]["metrics"]["shared_conflicts"][
                "verdict"
            ]
            for kernel in self.gate(paths, "shared_conflicts>0", 1)["kernels"]
        }
        self.assertEqual(verdicts, {"stage": "worse", "hist": "worse", "math": "same"})

    def test_counters_do_not_pass_what_they_cannot_see(self):
        self.gate(self.revisions("atomics", ["quick-host"]), "shared_conflicts>0", 3)
        both = self.revisions("atomics", ["quick-host"], flags=("--counters", "both"))
        self.gate(both, "shared_conflicts>0", 1)

    def test_a_conflict_in_the_first_launch_alone(self):
        for behaviours in (None, DENIED, ["quick-host"]):
            good, bad = self.revisions("first", behaviours)
            self.gate([good, bad], "shared_conflicts>+0%", 1)
            self.gate([good, good], "shared_conflicts>0", 0)
            ((in_sql,),) = self.query("SELECT value FROM traffic WHERE metric = 'shared_conflicts'")
            self.assertAlmostEqual(in_sql, 31 / 6)
            self.assertAlmostEqual(
                values(self.report(bad)["kernels"][0])["shared_conflicts"], 31 / 6
            )

    def test_a_fault_or_an_early_exit(self):
        for behaviours in (None, DENIED):
            faulted = self.gate(self.revisions("fault", behaviours), "shared_conflicts>+0%", 3)
            self.assertIn("broken", faulted["revisions"][1])
            left = self.gate(
                self.revisions("exit", behaviours, statuses=(0, 1)), "shared_conflicts>0", 3
            )
            self.assertIn("status 1", left["revisions"][1]["unlike_baseline"])

    def test_more_launches(self):
        paths = self.revisions("count", ["quick-host", "skip-kernels"], flags=("--repeat", 3))
        self.gate(paths, "launches>+0", 1)
        self.gate(paths, "total_duration_ns>+5%", 1)

    def test_a_baseline_of_format_1_has_the_new_totals(self):
        old = ROOT / "tests/fixtures/format-1.db"
        totals = [values(kernel)["shared_conflicts"] for kernel in self.report(old)["kernels"]]
        self.assertGreater(max(total or 0 for total in totals), 0)
        self.gate([old, old], "shared_conflicts>0", 1)

    def cubins(self, name, *flags):
        flags = ("-arch=sm_90", "-cubin", "-maxrregcount=32", *flags)
        return [nvcc(FAULTS / name, *flags, f"-DN={n}", suffix=".cubin") for n in (4, 64)]

    def test_an_anchored_pattern_selects_templates(self):
        self.gate(self.cubins("anchored.cu"), "spill_store_bytes>0", 1, "--kernel", "^gemm")

    def test_spills_of_callees(self):
        linked = [self.dir / name for name in ("old", "new")]
        for cubin, path in zip(self.cubins("callee_spill.cu", "-rdc=true"), linked):
            self.execute(NVCC.parent / "nvlink", "-arch=sm_90", cubin, "-o", path)
        for rule in ["spill_store_bytes>0", "spill_load_bytes>+0"]:
            self.gate(linked, rule, 1)
            self.gate(linked[::-1], rule, 0)

    def test_a_deleted_lambda_is_no_regression(self):
        flags = ("-arch=sm_80", "--extended-lambda", "-cubin")
        paths = [
            nvcc(FAULTS / "diff_lambda.cu", *flags, macro, suffix=".cubin")
            for macro in ("-DBEFORE", "-DAFTER")
        ]
        kernels = self.gate(paths, "spill_store_bytes>+0", 0)["kernels"]
        self.assertEqual(
            {kernel["versions"][1].get("pairing") for kernel in kernels}, {"number", None}
        )

    def test_a_sweep_pairs_by_block_size(self):
        paths = [self.dir / "a.db", self.dir / "b.db"]
        for self.profile, arguments in zip(paths, [(), ("x",)]):
            self.simulate(nvcc_for_double(FAULTS / "pair_sweep.cu"), *arguments)
        kernels = self.gate(paths, "global_store_sectors>+0", 0, "--pair", "v1=v2")["kernels"]
        blocks = [[version["block"][0] for version in kernel["versions"]] for kernel in kernels]
        self.assertEqual(sorted(blocks), [[128, 128], [256, 256]])
        for ladder in (paths, [*paths, paths[1]]):
            table = self.warpstat("diff", *ladder, env={"COLUMNS": "40"}).stdout
            self.assertRegex(table, r"(?m)^  v2  .*\b16,\s+128\b")
