"""The runtime API on the simulated device, and what the profile makes of it."""

import contextlib
import json
import os
import re
import signal
import subprocess

import harness
from harness import causes, values

SOURCE = harness.PROGRAMS / "device/runtime.cu"


class RuntimeCase(harness.Case):
    @classmethod
    def setUpClass(cls):
        cls.program = harness.nvcc(SOURCE, "-arch=sm_86", "-lineinfo")

    def play(self, *scenarios, **options):
        return self.simulate(self.program, *scenarios, **options)

    def launches(self):
        return {
            entry["name"].split("(")[0]: entry["launches"] for entry in self.report()["kernels"]
        }

    def notes(self, cause):
        return [
            detail for (detail,) in self.query("SELECT detail FROM note WHERE cause = ?", cause)
        ]


class Calls(RuntimeCase):
    def test_each_family_behaves_as_on_a_gpu(self):
        for (
            scenario
        ) in "memory pitched symbols arguments streams built limits errors forked".split():
            with self.subTest(scenario):
                self.play(scenario)
                notes = self.query("SELECT DISTINCT cause FROM note WHERE detail IS NOT NULL")
                self.assertEqual(
                    notes, [("launch-rejected",)] if scenario in ("limits", "errors") else []
                )

    def test_nodes_of_any_kind_through_one_call(self):
        self.play("built_generically")
        self.assertEqual(self.launches(), {"add": 2})
        self.assertIn("unsupported-call", harness.causes(self.report()))

    def test_captured_launches_count_when_their_graph_runs(self):
        self.play("captured")
        self.assertEqual(self.launches(), {"add": 3, "twice": 3})
        self.assertEqual(self.query("SELECT DISTINCT in_graph FROM launch"), [(1,)])

    def test_threads_share_the_device(self):
        self.play("threads")
        self.assertEqual(self.launches(), {"add": 100})
        self.assertEqual(self.query("SELECT count(DISTINCT stream) FROM launch"), [(4,)])

    def test_kernel_output_appears_at_the_next_wait(self):
        done = self.play("output")
        self.assertEqual(done.stdout, "launched\nkernel 1 thread 0\nkernel 1 thread 1\ndone\n")

    def test_what_is_missing_is_named_once_and_the_rest_runs(self):
        done = self.play("unsupported")
        self.assertEqual(
            self.notes("unsupported-call"), ["cudaMallocMipmappedArray is not simulated."]
        )
        self.assertEqual(done.stderr.count("cudaMallocMipmappedArray"), 1)
        [instruction] = self.notes("unsupported-code")
        self.assertRegex(instruction, r"sample_texture.*runtime\.cu:\d+.*\bTEX:")
        figure = self.kernel(self.report(), "sample_texture")["metrics"]["dram_read_bytes"]
        self.assertEqual((figure["value"], figure["missing"]), (None, "unsupported-code"))


class Textures(harness.Case):
    def play(self, *scenarios):
        program = harness.nvcc(SOURCE.with_name("textures.cu"), "-arch=sm_86")
        return self.simulate(program, *scenarios)

    def test_fetches_give_what_the_guide_says(self):
        self.play("linear", "addressing", "filtering", "formats", "surfaces")

    def test_fetches_count_as_dram_traffic_but_not_as_loads(self):
        self.play("footprint")
        figures = values(self.kernel(self.report(), "read_all"))
        self.assertEqual((figures["dram_read_bytes"], figures["global_load_sectors"]), (1024, 0))


class Children(harness.Case):
    def test_kernels_launch_kernels_in_stream_order(self):
        program = harness.nvcc(SOURCE.with_name("children.cu"), "-arch=sm_86", "-rdc=true")
        self.assertEqual(self.simulate(program).stdout, "abcmz\n")
        self.assertEqual(self.kernel(self.report(), "mark")["launches"], 5)


class Faults(RuntimeCase):
    def test_a_bad_access_names_kernel_thread_and_line(self):
        lines = SOURCE.read_text().splitlines()
        line = next(number for number, text in enumerate(lines, 1) if "the faulting line" in text)
        for scenario, thread in ("out_of_bounds", 31), ("misaligned", 0), ("host_pointer", 0):
            with self.subTest(scenario):
                done = self.play(scenario)
                [message] = self.notes("kernel-fault")
                self.assertIn("overrun(int*, int)", message)
                self.assertIn(f"runtime.cu:{line}", message)
                self.assertRegex(message, rf"thread \({thread}, ?0, ?0\)")
                self.assertIn(f"runtime.cu:{line}", done.stderr)

    def test_a_failed_assertion_prints_as_on_a_gpu(self):
        done = self.play("assertion", flags=["--quiet"])
        self.assertRegex(done.stderr, r"thread: \[0,0,0\] Assertion `number == 1` failed.\n")

    def stored_launches(self):
        done = self.warpstat("report", self.profile, "--format", "json", status=None)
        kernels = json.loads(done.stdout)["kernels"] if done.returncode == 0 else []
        return sum(kernel["launches"] for kernel in kernels)

    def interrupt(self, *scenarios):
        """Presses Ctrl-C once an endless kernel shows its progress and its launch is stored."""
        command = [harness.WARPSTAT, "run", "-o", self.profile, "--deadline=10m", "--simulate"]
        screen, terminal = os.openpty()
        self.addCleanup(os.close, screen)
        with subprocess.Popen(
            [*command, self.program, *scenarios],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=terminal,
            text=True,
            start_new_session=True,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        ) as run:
            os.close(terminal)
            try:
                shown = b""
                while b"simulating forever: 0 of 1 blocks" not in shown:
                    shown += os.read(screen, 4096)
                harness.wait_until(lambda: self.stored_launches() == 2)
                os.killpg(run.pid, signal.SIGINT)
                with contextlib.suppress(OSError):
                    while os.read(screen, 4096):
                        pass
                output, _ = run.communicate(timeout=harness.PATIENCE_SECONDS)
            finally:
                if run.poll() is None:
                    os.killpg(run.pid, signal.SIGKILL)
        self.assertEqual(self.launches(), {"add": 1, "forever": 1})
        self.assertEqual(values(self.kernel(self.report(), "add"))["global_store_sectors"], 4)
        return run.returncode, output

    def test_ctrl_c_ends_an_endless_kernel_and_keeps_the_profile(self):
        status, _ = self.interrupt("endless")
        self.assertIn(status, (-signal.SIGINT, 128 + signal.SIGINT))

    def test_ctrl_c_ends_the_launch_of_a_program_that_catches_it(self):
        self.assertEqual(self.interrupt("catch_interrupts", "endless"), (0, "caught\n"))
        self.assertIn("launch-interrupted", causes(self.report()))


class Profile(RuntimeCase):
    def test_figures_have_their_sources_and_there_is_no_time(self):
        self.play("conflicts")
        kernel = self.kernel(self.report(), "strided")
        metrics = kernel["metrics"]
        self.assertEqual((kernel["arch"], kernel["launches"]), ("sm_86", 4))
        self.assertEqual(metrics["shared_bytes"], {"value": 8192, "source": "compiled"})
        self.assertEqual(metrics["duration_ns"], {"value": None, "missing": "simulated-device"})
        # Strides of 32, 1, 1 and 2 words: every launch counts, the first too.
        self.assertEqual(metrics["shared_load_conflicts"], {"value": 32 / 4, "source": "simulated"})
        self.assertEqual(metrics["dram_write_bytes"]["bound"], "estimate")
        self.assertEqual(
            self.query(
                "SELECT weight, conflicts, stride_bytes FROM site JOIN sample"
                " ON sample.id = sample_id WHERE kind = 'shared_load' AND conflicts"
                " ORDER BY ordinal"
            ),
            [(1, 31, 128), (1, 1, 8)],
        )

    def test_launches_that_all_differ_keep_their_mean(self):
        self.play("varied")
        # 1 to 201 rows of 4 sectors. However they are pooled, each mean is a whole number.
        self.assertEqual(values(self.kernel(self.report(), "touch"))["global_load_sectors"], 404)
        self.assertEqual(self.query("SELECT sum(weight) FROM sample"), [(201,)])
        self.assertEqual(self.query("SELECT count(DISTINCT sample_id) FROM site"), [(16,)])

    def test_many_equal_launches_are_one_sample(self):
        self.play("many")
        self.assertEqual(self.launches(), {"add": 100_000})
        self.assertEqual(self.query("SELECT weight FROM sample"), [(100_000,)])
        self.assertLess(self.profile.stat().st_size, 40 * 100_000)

    def test_sampled_blocks_give_labelled_estimates(self):
        done = self.play("wide", flags=["--sample-blocks", "10"])
        figure = self.kernel(self.report(), "add")["metrics"]["global_store_sectors"]
        self.assertEqual((figure["value"], figure["bound"]), (8000, "estimate"))
        self.assertIn("results are incomplete", re.sub(r"\s+", " ", done.stderr))

    def test_sampled_launches_leave_the_rest_out(self):
        self.play("many", flags=["--sample-launches", "3"], status=None)
        [kernel] = self.report()["kernels"]
        self.assertEqual(kernel["launches_sampled"], 3)
        self.assertGreater(kernel["launches"], 100)
        self.assertIn("sampled-launches", causes(self.report()))

    def test_no_option_is_ignored_in_silence(self):
        for option in "--kernel=add", "--launch-skip=1", "--counters=on", "--budget=1s":
            said = self.simulate("true", flags=[option]).stderr
            self.assertIn(f"{option.split('=')[0]} has no effect under --simulate", said)
        self.assertIn("--threads has no effect", self.record("true", flags=["--threads=2"]).stderr)
        self.record("true", flags=["--sample-launches=2"], status=125)

    def test_the_profiler_calls_choose_what_is_recorded(self):
        self.play("window", flags=["--wait-for-start"])
        self.assertEqual(self.launches(), {"twice": 1})

    def test_launches_know_their_nvtx_ranges(self):
        self.play("ranges")
        ranges = self.query("SELECT nvtx_range FROM launches ORDER BY kernel")
        self.assertEqual(ranges, [("outer/inner",), ("outer",)])

    def test_copies_are_recorded_without_times(self):
        self.play("arguments")
        self.assertEqual(
            self.query("SELECT kind, bytes, duration_ns FROM copy ORDER BY id"),
            [("set", 4, None), ("DtoH", 4, None), ("DtoH", 4, None)],
        )
