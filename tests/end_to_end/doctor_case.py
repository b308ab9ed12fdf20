"""What the tests of doctor on snapshots share."""

import itertools
import json
from collections import namedtuple

import harness
import snapshot

USER, OWNER, ADMINISTRATOR = "user", "container owner", "administrator"
WORKS, SIMULATED, BLOCKED, UNKNOWN = "works", "works by simulation", "blocked", "unknown"

Verdicts = namedtuple("Verdicts", "launches conflicts dram")
ALL_WORKS = Verdicts(launches=WORKS, conflicts=WORKS, dram=WORKS)
NO_COUNTERS = Verdicts(launches=WORKS, conflicts=SIMULATED, dram=SIMULATED)
UNSURE_COUNTERS = Verdicts(launches=WORKS, conflicts=UNKNOWN, dram=UNKNOWN)
NOTHING = Verdicts(launches=BLOCKED, conflicts=BLOCKED, dram=BLOCKED)
ONLY_SIMULATED = Verdicts(launches=SIMULATED, conflicts=SIMULATED, dram=SIMULATED)

OPTION = "NVreg_RestrictProfilingToAdminUsers"
OPEN_LINE, CLOSE_LINE = f"options nvidia {OPTION}=0\n", f"options nvidia {OPTION}=1\n"


class DoctorCase(harness.Case):
    def setUp(self):
        super().setUp()
        self.names = (self.dir / str(number) for number in itertools.count())

    def read(self, root, *options):
        done = self.warpstat("doctor", "--root", root, "--format", "json", *options, status=None)
        self.assertIn(done.returncode, (0, 1), done.stderr)
        report = json.loads(done.stdout)
        self.assertEqual(done.returncode, int(BLOCKED in self.verdicts(report)))
        return report

    def examine(self, *changes):
        """Also checks that a saved snapshot of the host tells the same story."""
        root, saved = snapshot.write(next(self.names), *changes), next(self.names)
        report = self.read(root, "--save", saved)
        self.assertEqual(self.read(saved), report)
        return report

    def verdicts(self, report):
        found = {name: entry["verdict"] for name, entry in report["capabilities"].items()}
        self.assertEqual(found["spills"], WORKS)
        return Verdicts(found["launches"], found["bank_conflicts"], found["dram"])

    def expect(self, changes, cause, who, verdicts, *parts, kind="problems", never=()):
        report = self.examine(*changes)
        self.assertEqual(
            [entry["cause"] for entry in report["problems"] + report["notices"]], [cause]
        )
        (entry,) = report[kind]
        self.assertEqual((entry["who"], self.verdicts(report)), (who, verdicts))
        self.assertTrue(entry["evidence"])
        for part in parts:
            self.assertIn(part, "\n".join([entry["evidence"], entry["fix"], entry["commands"]]))
        for part in never:
            self.assertNotIn(part, entry["fix"] + entry["commands"])

    def expect_healthy(self, *changes):
        report = self.examine(*changes)
        self.assertEqual(report["problems"] + report["notices"], [])
        self.assertEqual(self.verdicts(report), ALL_WORKS)
        return report
