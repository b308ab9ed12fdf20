"""What ptxas accepts of PTX's grammar, the simulator's parser accepts and reads alike."""

import sys

import harness


class Grammar(harness.Case):
    def assert_all_run_as(self, executed, env):
        program = harness.PROGRAMS / "ptx/grammar.py"
        done = self.simulate(sys.executable, program, flags=["--arch=sm_90"], env=env)
        self.assertEqual(done.stdout, "")
        self.assertIn(executed, [kernel["executed"] for kernel in self.report()["kernels"]])

    def test_as_written(self):
        self.assert_all_run_as("ptx", harness.NO_COMPILER)

    def test_as_ptxas_compiles_it(self):
        self.assert_all_run_as("machine-code", {})
