"""The advice for kernels whose right remedy is known: each program's opening comment gives it."""

from browser import Browser
from harness import NO_COMPILER, PROGRAMS, Case, nvcc, values
from made_profile import MadeProfile, shared_load, validate

FAULTS = PROGRAMS / "faults"


class AdviceCase(Case):
    def run_program(self, name, *flags, arch="sm_80", options=(), **how):
        self.simulate(
            nvcc(FAULTS / name, f"-arch={arch}", "-lineinfo", *flags), flags=options, **how
        )
        self.kernels = validate(self.report())

    def findings(self, name):
        return self.kernel(self.kernels, name)["findings"]

    def finding(self, name, kind):
        return next(one for one in self.findings(name) if one["kind"].endswith(kind))

    def words(self, name, kind):
        return "{evidence} {advice}".format(**self.finding(name, kind))

    def wavefronts(self, name):
        return values(self.kernel(self.kernels, name))["shared_wavefronts"]


class Conflicts(AdviceCase):
    def test_lanes_in_one_row_get_no_layout(self):
        self.run_program("advice_one_row.cu", arch="sm_90")
        for name in ("plain", "padded", "xored"):
            self.assertEqual(self.finding(name, "conflicts")["fixes"], [])
            self.assertRegex(self.words(name, "conflicts"), "in the same row.* stride 16 B")
        self.assertEqual(self.findings("split"), [])

    def test_a_pad_keeps_vectors_aligned(self):
        self.run_program("advice_vector_pad.cu", arch="sm_90")
        pad = {"kind": "pad", "row_bytes": 512, "pad_bytes": 16, "wavefronts_after": 640}
        self.assertEqual(self.finding("k<0>", "conflicts")["fixes"], [pad])
        self.assertEqual(self.wavefronts("k<4>"), 640)
        self.assertNotIn("conflicts", str(self.findings("k<4>")))

    def test_a_swizzle_where_no_pitch_works(self):
        self.run_program("advice_padding.cu")
        for pitch in (16, 17, 18):
            (fix,) = self.finding(f"flip<{pitch}, false>", "conflicts")["fixes"]
            self.assertEqual((fix["kind"], fix["row_bytes"] + fix["pad_bytes"]), ("swizzle", 64))
            self.assertEqual(fix["wavefronts_after"], self.wavefronts("flip<16, true>"))

    def test_a_pad_that_costs_a_block_comes_second(self):
        self.run_program("advice_design.cu", options=("--sample-blocks", "2"))
        swizzle, pad = self.finding("crowded", "conflicts")["fixes"]
        self.assertEqual((swizzle["kind"], pad["kind"], pad["blocks_lost"]), ("swizzle", "pad", 1))
        self.assertEqual(swizzle["wavefronts_after"], pad["wavefronts_after"])
        self.assertIn("become 1,120. Another array", self.words("twice", "conflicts"))

    def test_the_page_draws_lanes_on_banks(self):
        self.run_program("advice_padding.cu")
        page = self.dir / "page.html"
        self.warpstat("report", self.profile, "--kernel", "16, false", "-o", page)
        browser = Browser()
        self.addCleanup(browser.close)
        browser.open(page)
        self.assertEqual(browser.problems, [])
        places = "[...node.querySelectorAll('span')].map(lane => lane.style.gridColumnStart)"
        before, after = browser.each(".banks", places)
        self.assertEqual((len(before), len(set(before)), len(set(after))), (32, 4, 32))
        self.assertEqual(browser.each(".banks", "node.querySelectorAll('.extra').length"), [7, 0])


class Stack(AdviceCase):
    def test_setmaxnreg(self):
        self.run_program("advice_cap.cu", "-code=sm_90a", arch="compute_90a")
        words = self.words("split<40, 232>", "spills")
        self.assertRegex(words, "setmaxnreg caps .* at 232 .* 384 threads .* 168")
        self.assertNotRegex(words, "launch_bounds|maxrregcount")
        self.assertEqual(self.findings("split<24, 240>"), [])

    def test_a_capped_callee(self):
        self.run_program("advice_callee.cu", "-rdc=true", "-maxrregcount=64")
        for name in ("plain", "bounded"):
            self.assertIn("-maxrregcount caps a callee at 64", self.words(name, "spills"))

    def test_a_copied_parameter(self):
        for arch in ("sm_80", "sm_90"):
            self.run_program("advice_parameter.cu", arch=arch)
            self.assertRegex(self.words("copied", "local-array"), "256 B .*__grid_constant__")
            self.assertEqual(self.findings("in_place"), [])

    def test_the_slow_path_of_sine(self):
        self.run_program("advice_sine.cu")
        self.assertRegex(self.words("wave", "local-array"), "slow path of sinf.* sinpif")


class Design(AdviceCase):
    def test_what_is_costly_comes_first_and_what_cannot_matter_not_at_all(self):
        self.run_program("advice_design.cu", options=("--sample-blocks", "2"))
        kinds = {
            name: [one["kind"] for one in self.findings(name)]
            for name in ("by_columns", "by_rows", "few_blocks", "one_counter", "hidden")
        }
        self.assertEqual(kinds["by_columns"][0], "uncoalesced-loads")
        self.assertEqual(kinds["by_rows"], ["little-reuse"])
        self.assertEqual(kinds["few_blocks"], ["small-grid"])
        self.assertEqual(kinds["one_counter"], [])
        self.assertEqual(kinds["hidden"], [])
        self.assertGreater(values(self.kernel(self.kernels, "hidden"))["shared_conflicts"], 0)
        self.assertRegex(self.words("full", "spills"), "1024 threads fills the register file at 64")


class Lines(AdviceCase):
    def test_calls_of_one_function_are_told_apart(self):
        for environment, flags in [({}, ()), (NO_COMPILER, ("-code=compute_90",))]:
            arch = "compute_90" if flags else "sm_90"
            self.run_program("inline_lines.cu", *flags, arch=arch, env=environment)
            sites = self.kernel(self.kernels, "copies")["sites"]
            copies = {one["line"]: one["requests"] for one in sites if one["kind"] == "shared_copy"}
            self.assertEqual(copies, {7: 4, 8: 4, 9: 4, 10: 4})
            self.assertEqual(self.finding("two_callers", "conflicts")["line"], 21)
        self.assertIn(
            "inline_lines.cu:17, inlined at", self.warpstat("report", self.profile).stdout
        )


class Authors(Case):
    def finding(self, name="k()", spills=False, **site):
        self.profile.unlink(missing_ok=True)
        with MadeProfile(self.profile) as made:
            spill = {"kind": "spill_store", "bytes": 8, "in_loop": 1, "line": 3, **site}
            code = {"sites": [spill], "spill_store_bytes": 8} if spills else {}
            shape = made.shape(made.kernel(name, **code))
            made.launches(shape, [10**6])
            if not spills:
                counts = {"shared_load_wavefronts": 8000, "shared_load_conflicts": 7000}
                made.sample(shape, "simulated", sites=[shared_load(3, 8, **site)], **counts)
        return self.report()["kernels"][0]["findings"][0]

    def test_only_a_librarys_header_is_passed_over(self):
        for path, line in [
            ("/home/me/cuda-kernels/include/tile.h", 3),
            ("/home/me/cuda/include/tile.h", 3),
            ("/usr/local/cuda-13.0/bin/../targets/x86_64-linux/include/mma.hpp", 9),
            ("/apps/cuda/12.4/include/mma.hpp", 9),
            ("/home/me/cutlass/include/cute/arch/copy_sm75.hpp", 9),
        ]:
            self.assertEqual(self.finding(file=path, inlined_at="k.cu:9")["line"], line, path)

    def test_advice_is_in_the_authors_language(self):
        for spills in (False, True):
            self.assertIn("num_warps", self.finding("matmul", spills, file="model.py")["advice"])
            for name, file in [("void at::native::sum<4>()", None), ("k()", "/usr/include/sort.h")]:
                self.assertIn("library's kernel", self.finding(name, spills, file=file)["advice"])
