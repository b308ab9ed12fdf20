"""The collector against NVIDIA's own driver and CUPTI releases, as far as they go without a GPU."""

import re
import unittest
from pathlib import Path

import collector_case
import harness

ASK_CUPTI = harness.BUILD / "tests/unit/injection/collector/ask-cupti"
# The size of each release's kernel record, and whether it has the range profiler.
RELEASES = {
    "12.4": (208, False),
    "12.6": (208, True),
    "12.9": (208, True),
    "13.0": (216, True),
    "13.2": (224, True),
}
INTEGRATED = {"GA10B", "GB10B", "GB20B", "GB20C"}


def find(release, pattern):
    if release != "13.0":
        return harness.vendor(f"cupti-{release}/targets/*/{pattern}")
    for place in (harness.TOOLKIT, harness.TOOLKIT / "extras/CUPTI"):
        header = place / "include/cupti_version.h"
        if header.exists() and re.search(r"CUPTI_API_VERSION 1300\d\d", header.read_text()):
            return min(place.glob(pattern))
    raise unittest.SkipTest("the toolkit's headers are not those of release 13.0")


def library(release):
    return find(release, "lib*/libcupti.so.1?")


def real_driver():
    return {"LD_LIBRARY_PATH": str(harness.vendor("driver/cuda-compat/libcuda.so.1").parent)}


class HostLibraries(harness.Case):
    def test_counters_take_one_pass_on_every_chip(self):
        for release, (record_bytes, has_counters) in RELEASES.items():
            with self.subTest(release):
                done = self.execute(ASK_CUPTI, library(release), record_bytes, env=real_driver())
                version, walk, *chips = (line.split() for line in done.stdout.splitlines())
                self.assertEqual(version[2], str(int(has_counters)))
                self.assertEqual(walk, ["walk", "100", "101", "102", "12"])
                if has_counters:
                    self.check_chips(chips)
                    written, room = map(int, chips[-1][1:])
                    self.assertEqual(written, 56 if release == "13.2" else 48)
                    self.assertGreater(room, written)

    def check_chips(self, lines):
        configured = {line[1]: line[2:] for line in lines if line[0] == "chip"}
        self.assertLessEqual({"TU102", "GA100", "GA102", "AD102", "GH100"}, set(configured))
        for chip, (passes, count, second_name) in configured.items():
            self.assertEqual((chip, passes, count), (chip, "1", "7" if chip in INTEGRATED else "9"))
            self.assertEqual(second_name.startswith("dram__bytes"), chip not in INTEGRATED)
        refused_later = [
            line
            for line in lines
            if line[0] == "refused" and line[2] != "cuptiProfilerHostInitialize"
        ]
        self.assertEqual(refused_later, [])

    def test_records_have_the_offsets_that_were_compiled_in(self):
        source = collector_case.SOURCES / "layout.c"
        toolkit = f"-I{harness.TOOLKIT / 'include'}"
        compiled_in = self.execute(harness.cc(source, toolkit)).stdout.splitlines()[:-1]
        for release, (record_bytes, _) in RELEASES.items():
            with self.subTest(release):
                header = find(release, "include/cupti_activity.h")
                newest = [
                    f"-D{macro}=CUpti_Activity{kind}{self.newest(header, kind)}"
                    for macro, kind in [("KERNEL", "Kernel"), ("COPY", "Memcpy")]
                ]
                program = harness.cc(source, f"-I{header.parent}", toolkit, *newest)
                self.assertEqual(
                    self.execute(program).stdout.splitlines(), [*compiled_in, str(record_bytes)]
                )

    @staticmethod
    def newest(header, kind):
        return max(
            map(
                int,
                re.findall(rf"}} CUpti_Activity{kind}(\d+);", header.read_text(errors="replace")),
            )
        )


@unittest.skipIf(Path("/proc/driver/nvidia").exists(), "this machine has an NVIDIA driver")
class RealDriverWithoutDevice(harness.Case):
    def test_the_program_fails_as_it_does_alone_and_the_profile_says_why(self):
        command = (collector_case.script(), "push", "early", "context", "0")
        alone = self.execute(*command, env=real_driver(), status=1)
        self.assertEqual(alone.stdout, "cuInit(0): 100\n")
        for release in RELEASES:
            with self.subTest(release):
                self.profile.unlink(missing_ok=True)
                flags = ("--cupti", library(release))
                done = self.record(*command, flags=flags, env=real_driver(), status=1)
                self.assertEqual(done.stdout, alone.stdout)
                self.assertEqual(self.query("SELECT call, code FROM note"), [("cuInit", 100)])
                self.assertEqual(
                    self.query("SELECT complete, driver_version, cupti_path FROM process"),
                    [(1, 13020, str(library(release)))],
                )
                self.assertEqual(done.stderr.count("note:"), 1)
