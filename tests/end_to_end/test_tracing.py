"""The collector traces every launch and copy, however CUPTI delivers them."""

import collector_case
import harness
from collector_case import TRACED, UNDER_COUNTERS, UNTIMED


class Records(collector_case.Case):
    def test_a_launch_has_its_name_shape_device_and_time(self):
        done = self.trace("launch strided 3 2 launch plain 5 1 print", "kernel-ns=7000")
        self.assertEqual(done.stdout, "11\n")
        self.assertEqual(
            self.query("SELECT kernel, grid, block, device, duration_ns FROM launches ORDER BY 1"),
            [("plain", "5x1x1", "32x1x1", 0, 7000)] + [("strided", "3x1x1", "32x1x1", 0, 7000)] * 2,
        )
        self.assertEqual(self.notes(), [])
        self.assertEqual(self.losses(), (0, 0))
        self.assertEqual(
            self.query("SELECT complete, driver_version, cupti_path FROM process"),
            [(1, 13000, str(harness.DOUBLE / "libcupti.so.13"))],
        )
        self.assertEqual(self.query("SELECT name, arch FROM device"), [("Test Double", "sm_90")])

    def test_copies(self):
        self.trace("copy")
        self.assertEqual(
            self.query("SELECT kind, bytes FROM copy ORDER BY id"),
            [("set", 4), ("HtoD", 4096), ("DtoD", 2048), ("DtoH", 1024)],
        )

    def test_however_buffers_come(self):
        for behaviours in [
            ("kernel-record=208", "unknown-records"),
            ("kernel-record=512", "buffer-records=7", "shuffle-buffers"),
            ("no-correlation", "buffer-records=3"),
            ("in-flight", "buffer-records=5"),
            ("cupti-version=130200",),
        ]:
            with self.subTest(behaviours):
                self.trace("launch strided 1 60 launch plain 2 40 print", *behaviours)
                self.assertEqual(self.launches_by("kernel"), {"strided": 60, "plain": 40})
                self.assertEqual(self.timings(), {TRACED: 100})
                self.assertEqual(self.notes(), [])

    def test_every_launch_function(self):
        text = "launch plain 1 2 via extended launch plain 2 2 via cooperative launch plain 3 2"
        for behaviours in [(), ("per-thread-ids",)]:
            with self.subTest(behaviours):
                self.play(text, *behaviours)
                self.assertEqual(self.launches_by("grid"), {"1x1x1": 2, "2x1x1": 2, "3x1x1": 2})
                self.assertEqual(self.timings(), {TRACED: 3, UNDER_COUNTERS: 3})

    def test_dropped_and_untimed_records_are_counted(self):
        self.trace("launch plain 1 30", "drop-every=10", "untimed-every=7")
        self.assertEqual(self.timings(), {TRACED: 23, UNTIMED: 4})
        self.assertEqual(self.losses(), (3, 4))
        self.assertLessEqual(
            {"records-dropped", "records-untimed"}, set(harness.causes(self.report()))
        )
        self.assertNotIn("records-taken", self.notes())

    def test_work_in_flight_at_exit_is_counted_without_a_time(self):
        self.trace("launch plain 1 3 print launch plain 1 2", "in-flight")
        self.assertEqual(self.timings(), {TRACED: 3, UNTIMED: 2})

    def test_one_unfinished_launch_holds_few_others_back(self):
        self.trace(
            "launch plain 1 100 print",
            "in-flight",
            "kernel-record=208",
            begin="context 0 module WIDE print",
        )
        first = next(e for _, e in self.journal() if e.startswith("delivered"))
        self.assertLessEqual(int(first.split()[1]), 8192 // 208 + 2)

    def test_a_torn_record_is_a_dropped_one(self):
        self.trace("launch plain 1 5", "torn-record")
        self.assertEqual(self.timings(), {TRACED: 5})
        delivered = sum(event.startswith("delivered") for _, event in self.journal())
        self.assertEqual(self.losses(), (delivered, 0))

    def test_a_failed_launch_is_named_and_not_counted(self):
        done = self.trace("launch plain 1 3 print", "fail-launch=2")
        self.assertEqual(done.stdout, "launch failed: 701\n2\n")
        self.assertEqual(self.timings(), {TRACED: 2})
        self.assertEqual(self.notes(), ["launch-rejected"])

    def test_more_shapes_than_are_remembered(self):
        flags = ("--kernel", "none")
        self.play("shapes plain 33000", "skip-kernels", flags=flags)
        self.assertEqual(self.query("SELECT count(DISTINCT grid) FROM launches"), [(33000,)])
        causes = [cause for _, _, cause in self.counters()]
        self.assertEqual(causes.count("not-selected"), 32768)
        self.assertEqual(causes.count("too-many-shapes"), 232)

    def test_a_forked_child_leaves_the_recording_alone(self):
        self.play("push a launch plain 1 2 fork launch plain 1 2")
        self.assertEqual(self.launches_by("nvtx_range"), {"a": 4})
        self.assertEqual(self.query("SELECT complete FROM process"), [(1,)])


class Failures(collector_case.Case):
    def test_each_tracing_step_failing(self):
        for call in ["Subscribe", "EnableCallback", "ActivityRegisterCallbacks", "ActivityEnable"]:
            with self.subTest(call):
                done = self.play("launch plain 1 2 print", f"fail={call}:999")
                self.assertEqual(done.stdout, "2\n")
                self.assertEqual(
                    self.query("SELECT call, code FROM note WHERE process_id"),
                    [("cupti" + call, 999)],
                )

    def test_an_error_that_cupti_reports_later(self):
        self.trace("launch plain 1 1", "state-error")
        self.assertEqual(self.notes(), ["cupti-complained"])


class Identity(collector_case.Case):
    """`strided` has 4,096 shared bytes in WIDE, and 256 in NARROW."""

    def launches_by_shared_bytes(self):
        return dict(
            self.query(
                """SELECT coalesce(value, cause), count(*) FROM launch
                   JOIN shape ON shape.id = shape_id JOIN kernel_figure USING (kernel_id)
                   WHERE metric = 'shared_bytes' GROUP BY 1"""
            )
        )

    def test_kernels_of_one_name_stay_apart(self):
        for load in ["module", "library"]:
            with self.subTest(load):
                self.play(
                    "launch strided 1 2 use 0 launch strided 1 3 use 1 launch strided 1 2",
                    begin=f"context 0 {load} WIDE {load} NARROW",
                )
                self.assertEqual(self.launches_by_shared_bytes(), {4096: 3, 256: 4})
                self.assertEqual(
                    self.counters(), [("strided", 0, 1), ("strided", 0, 31), ("strided", 3, 1)]
                )

    def test_the_same_code_in_two_modules_is_one_kernel(self):
        self.trace("launch plain 1 2 module NARROW launch plain 1 3")
        self.assertEqual(self.query("SELECT kernel, launches FROM kernel_summary"), [("plain", 5)])

    def test_a_handle_and_a_name_that_are_reused(self):
        self.trace(
            "launch strided 1 2 unload module NARROW launch strided 1 3 launch plain 1 1 unload",
            "reuse-names",
        )
        self.assertEqual(self.launches_by_shared_bytes(), {4096: 2, 256: 3, 0: 1})

    def test_without_handles_they_are_flagged(self):
        self.trace("module NARROW launch strided 1 2", "hide-loads")
        self.assertEqual(self.query("SELECT ambiguous FROM kernel"), [(1,)])
        self.assertEqual(self.launches_by_shared_bytes(), {"ambiguous-kernel": 2})

    def test_a_captured_kernel_keeps_its_identity(self):
        self.trace("module NARROW capture launch strided 1 1 end-capture replay 3")
        self.assertEqual(self.launches_by_shared_bytes(), {256: 3})

    def test_a_node_that_was_never_launched_is_flagged(self):
        self.trace("module NARROW node strided replay 2")
        self.assertEqual(self.launches_by_shared_bytes(), {"ambiguous-kernel": 2})


class Workloads(collector_case.Case):
    def test_graphs(self):
        done = self.play(
            "capture launch strided 1 2 launch plain 1 1 end-capture push step replay 4 print"
        )
        self.assertEqual(done.stdout, "12\n")
        self.assertEqual(self.launches_by("kernel"), {"strided": 8, "plain": 4})
        self.assertEqual(self.launches_by("in_graph || nvtx_range"), {"1step": 12})
        self.assertEqual(self.counters(), [("plain", 0, "in-graph"), ("strided", 0, "in-graph")])
        self.assertEqual(self.notes(), [])

    def test_nvtx_ranges_nest_as_a_path(self):
        self.play(
            """launch plain 1 1 push step launch plain 1 2 push-in library call launch plain 1 3
               pop launch plain 1 4 pop pop start-range epoch push-wide launch plain 1 5
               end-range launch plain 1 6""",
            begin="push before-init context 0 module WIDE",
        )
        self.assertEqual(
            self.launches_by("nvtx_range"),
            {
                "before-init": 1,
                "before-init/step": 2,
                "before-init/step/library:call": 3,
                "before-init/library:call": 4,
                "epoch/library:call/été": 5,
                "library:call/été": 6,
            },
        )

    def test_nvtx_ranges_belong_to_their_thread(self):
        self.trace(
            "push main start-range all threads 3 push own launch plain 1 5 join launch plain 1 1"
        )
        self.assertEqual(self.launches_by("nvtx_range"), {"all/own": 15, "all/main": 1})

    def test_nvtx_limits(self):
        text = f"push {'é' * 100} launch plain 1 1 pop {'push a ' * 70} launch plain 1 2"
        self.trace(f"{text} {'pop ' * 69} launch plain 1 3")
        self.assertEqual(
            self.launches_by("nvtx_range"), {"é" * 63: 1, "/".join("a" * 64): 2, "a": 3}
        )

    def test_nvtx_alone_records_nothing(self):
        self.play("push a pop", begin="")
        self.assertEqual(self.query("SELECT count(*) FROM process"), [(0,)])

    def test_profiler_start_and_stop(self):
        text = """launch plain 1 2 profiler stop launch plain 2 2 copy
                  profiler start launch plain 3 2 copy profiler stop launch plain 4 2"""
        # A copy counts by when it ran, and the double's few microseconds of work must be over.
        text = text.replace("profiler", "outlast 1 profiler")
        self.play(text)
        self.assertEqual(self.launches_by("grid"), {"1x1x1": 2, "3x1x1": 2})
        self.assertEqual(self.query("SELECT count(*) FROM copy"), [(4,)])
        self.play(text, flags=["--wait-for-start"])
        self.assertEqual(self.launches_by("grid"), {"3x1x1": 2})
        self.assertEqual(self.query("SELECT count(*) FROM copy"), [(3,)])
        self.assertEqual(self.counters(), [("plain", 0, 0)])

    def test_delay_and_duration(self):
        for flags, expected in [
            (["--delay", "60m"], 0),
            (["--duration", "1ms"], 0),
            (["--delay", "1ms", "--duration", "60m"], 3),
        ]:
            with self.subTest(flags):
                self.play("launch plain 1 3", begin="outlast 2 context 0 module WIDE", flags=flags)
                self.assertEqual(sum(self.timings().values()), expected)
                self.assertEqual(self.query("SELECT count(*) FROM copy"), [(int(expected > 0),)])

    def test_cuptis_clock_under_wsl(self):
        self.play(
            "launch plain 1 3",
            "wsl-clock",
            flags=["--delay", "1ms"],
            begin="outlast 2 context 0 module WIDE",
        )
        self.assertEqual(self.timings(), {TRACED: 2, UNDER_COUNTERS: 1})
        starts = self.query("SELECT start_ns FROM launch UNION ALL SELECT start_ns FROM copy")
        self.assertEqual([abs(start_ns) < 86_400e9 for (start_ns,) in starts], [True] * 4)

    def test_cuda_bindings_for_python(self):
        harness.vendor("python/lib/*/site-packages/cuda/bindings")
        python = harness.VENDOR / "python/bin/python"
        program = (collector_case.SOURCES / "bindings.py", collector_case.kernels())
        done = self.on_double(python, *program, behaviours=["quick-host"])
        self.assertEqual(done.stdout, "10\n")
        self.assertEqual(self.timings(), {TRACED: 3, UNDER_COUNTERS: 2})
        self.assertEqual(self.counters(), [("strided", 0, 62), ("strided", 3, 62)])
