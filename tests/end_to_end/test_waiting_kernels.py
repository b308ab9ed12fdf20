"""On the simulated device, a kernel may wait for later work or for the host."""

import harness

SOURCE = harness.PROGRAMS / "faults/waits.cu"
LAUNCH_TIMEOUT = 702


class WaitingKernels(harness.Case):
    def play(self, writer, deadline="10m"):
        program = harness.nvcc_for_double(SOURCE, "-lineinfo", "-lpthread")
        return self.simulate(program, writer, flags=["--deadline", deadline])

    def test_each_kind_of_writer_ends_the_wait(self):
        launches = {"kernel": 4, "each-other": 2, "copy": 1, "host": 1, "thread": 2, "graph": 3}
        for writer, count in launches.items():
            with self.subTest(writer):
                self.assertEqual(self.play(writer).stdout, "done 0\n")
                self.assertEqual(self.query("SELECT count(*) FROM launch"), [(count,)])
                self.assertEqual(self.query("SELECT sum(weight) FROM sample"), [(count,)])
                self.assertNotIn("kernel-waits", harness.causes(self.report()))

    def test_a_wait_that_nothing_ends_is_named_by_its_line(self):
        lines = SOURCE.read_text().splitlines()
        line = next(number for number, text in enumerate(lines, 1) if "// the wait" in text)
        for writer, output in [("nobody", f"done {LAUNCH_TIMEOUT}\n"), ("exit", "")]:
            with self.subTest(writer):
                done = self.play(writer, deadline="100ms")
                self.assertEqual(done.stdout, output)
                self.assertRegex(done.stderr, rf"Kernel consumer.*waits\.cu:{line}\b")
                self.assertIn("kernel-waits", harness.causes(self.report()))

    def test_ctrl_c_ends_the_wait_of_a_program_that_catches_it(self):
        self.assertEqual(self.play("interrupt").stdout, f"done {LAUNCH_TIMEOUT}\n")
