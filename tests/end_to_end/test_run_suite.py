"""The runner's verdict on tests that pass, fail and skip."""

import sys

import harness

SUITE = """
import unittest
class Sample(unittest.TestCase):
    def test_it(self): {}
"""


class Verdicts(harness.Case):
    def test_a_skip_fails_in_ci_alone(self):
        runner = harness.ROOT / "tests/end_to_end/run_suite.py"
        for body, ci, status in [
            ("pass", "true", 0),
            ("self.fail()", "", 1),
            ("self.skipTest('no tool')", "", 0),
            ("self.skipTest('no tool')", "true", 1),
        ]:
            (self.dir / "sample.py").write_text(SUITE.format(body))
            env = {"CI": ci, "PYTHONPATH": str(self.dir)}
            done = self.execute(sys.executable, "-B", runner, "sample", env=env, status=status)
            self.assertEqual("no tool" in done.stderr, "skip" in body)
