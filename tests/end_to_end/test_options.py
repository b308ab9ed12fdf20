"""The options that report, inspect and diff share mean the same in each."""

import json
import shutil

from harness import PROGRAMS, Case, nvcc
from made_profile import MadeProfile

LAMBDA = "void each<main::{lambda(int)#1}>(main::{lambda(int)#1}, int)"
NAMES = ["scale(float*)", "scale(int*)", LAMBDA, "apply(float (*)(float))", "sum(int (&) [4])"]


class Options(Case):
    def setUp(self):
        super().setUp()
        with MadeProfile(self.profile) as made:
            for name in [*NAMES, *(f"other{number}()" for number in range(30))]:
                made.launched(name, [1000, 1000])
        flags = ("-DLIVE=40", "-cubin", "-arch=sm_90", "-lineinfo")
        self.cubin = nvcc(PROGRAMS / "revisions/blend.cu", *flags, suffix=".cubin")
        self.commands = [
            ("report", self.profile),
            ("inspect", self.cubin),
            ("diff", self.profile, self.profile),
        ]

    def selected(self, pattern, command=None):
        command = command or ("report", self.profile)
        done = self.warpstat(*command, "--kernel", pattern, "--format", "json")
        return sorted(kernel["name"] for kernel in json.loads(done.stdout)["kernels"])

    def test_a_pasted_name_selects_its_kernel(self):
        for name in NAMES:
            self.assertEqual(self.selected(name), [name])
        self.assertEqual(self.selected("each<main::{lambda(int)#1}>"), [LAMBDA])
        self.assertEqual(self.selected("_Z5scalePi"), ["scale(int*)"])
        fill = "void fill<float>(float*)"
        self.assertEqual(self.selected(fill, ("inspect", self.cubin)), [fill])

    def test_names_as_tables_show_them_and_people_type_them(self):
        wanted = "void ns::scale<float, 2u>(float const*, int)"
        long = f"void gemm<{', '.join(['cute::Layout<int>'] * 100)}>(int)"
        self.profile.unlink()
        with MadeProfile(self.profile) as made:
            for name in [wanted, long, "void ns::rescale<float, 24u>(float*)"]:
                made.launched(name, [1000])
        for pattern in [
            *["^scale", "^ns::scale", "2u>$", "^scale$", "scale<float,2>", "scale< float , 2 >"],
            *["^scale<float,2", "scale<float, (unsigned int)2>(const float *, int)", "scale<..>"],
        ]:
            self.assertEqual(self.selected(pattern), [wanted], pattern)
        shown = self.warpstat("report", self.profile, "--kernel", "gemm", env={"COLUMNS": "100"})
        shortened = shown.stdout.splitlines()[3].split("  ")[0]
        self.assertIn("..", shortened)
        for pattern in [long, shortened]:
            self.assertEqual(self.selected(pattern), [long])

    def test_a_costly_expression_is_refused(self):
        for pattern in ["((a{99}){99}){99}", "a{32000}", "a" + "+" * 40, "(^|a){40}", "(a*)\\1"]:
            done = self.warpstat("report", self.profile, "--kernel", pattern, status=2)
            self.assertRegex(done.stderr, "limit is 1024|back-references")
        for pattern in ["^(a?|b?)*{40}", "((^|$)*){16}", "a{1\\,900}{1\\,900}"]:
            done = self.warpstat("report", self.profile, "--kernel", pattern, status=2)
            self.assertIn("the limit is", done.stderr)
        self.assertEqual(len(self.selected("|".join(f"^other{n}$" for n in range(30)))), 30)
        self.assertEqual(self.selected("^other[0-9]{2}[]{99}]{0,9}.{2}$")[0], "other10()")

    def test_architectures_as_people_type_them(self):
        for arch in ["SM_90", "sm90", "9.0", "90-real", "compute_90", "9.0+PTX", " sm-90\r"]:
            done = self.warpstat("inspect", self.cubin, "--arch", arch, "--format", "json")
            self.assertEqual(len(json.loads(done.stdout)["kernels"]), 2)
        for arch in ["sm_99", "9", "9.00", "sm_90x", "hopper"]:
            self.warpstat("inspect", self.cubin, "--arch", arch, status=2)
        for arch in ["sm_99", "sm_52", "sm_900"]:
            self.assertIn(arch, self.simulate("true", flags=("--arch", arch), status=125).stderr)

    def test_times_as_people_type_them(self):
        for typed, milliseconds in [
            *[(time, 90_000) for time in ["90", "1m30s", "1 min 30 sec", "1.5M", "90 seconds"]],
            *[("10\u00b5s", 1), ("1.1s", 1100), ("1h1ms", 3_600_001)],
        ]:
            done = self.record("printenv", "WARPSTAT_DELAY_MS", flags=("--delay", typed))
            self.assertEqual(int(done.stdout), milliseconds)
        for typed in ["1m30", "30s1m", "1,5s", "1:30", "-1s", "1e99s", ""]:
            self.record("true", flags=("--delay", typed), status=125)

    def test_a_pattern_is_still_a_pattern(self):
        self.assertEqual(self.selected("^(scale|sum).(int|x)"), ["scale(int*)", "sum(int (&) [4])"])
        for pattern in ["scale(", "[a", "*scale*", "*(int)"]:
            done = self.warpstat("report", self.profile, "--kernel", pattern, status=2)
            self.assertIn("not a regular expression", done.stderr)

    def test_an_empty_selection_is_said(self):
        for command in self.commands:
            self.assertIn("matches 'a(b)'", self.warpstat(*command, "--kernel", "a(b)").stderr)

    def test_all_and_top_0_set_no_limit(self):
        for command in self.commands:
            limited = self.warpstat(*command, "--top", 1).stdout
            self.assertRegex(limited, r"\d+ more")
            for flags in (["--all"], ["--top", 0]):
                self.assertNotRegex(
                    self.warpstat(*command, *flags).stdout, r"\d+ more[^,]|more, with"
                )

    def test_the_extension_chooses_the_format_unless_one_is_asked_for(self):
        report, inspect, diff = self.commands
        for command, name, flags, start in [
            (report, "out.html", [], "<!"),
            (report, "out.CSV", [], "name,"),
            (report, "out.txt", [], "35 kernels"),
            (report, "out.json", ["--format", "table"], "35 kernels"),
            (inspect, "out.json", [], "{"),
            (inspect, "out.html", [], "2 kernels"),
            (diff, "out.md", [], "###"),
            (diff, "out.htm", [], "<!"),
        ]:
            self.warpstat(*command, "-o", name, *flags)
            self.assertEqual((self.dir / name).read_text()[: len(start)], start)

    def test_no_profile_is_overwritten(self):
        other = shutil.copy(self.profile, self.dir / "other.db")
        for command in self.commands:
            self.assertIn("is a profile", self.warpstat(*command, "-o", other, status=2).stderr)
        self.assertEqual(other.read_bytes(), self.profile.read_bytes())
