"""The collector reads counters for chosen launches, and traces on when it cannot."""

import os
import re
import signal
import subprocess

import collector_case
import harness
from collector_case import TRACED, UNDER_COUNTERS, UNTIMED

SET_UP_STEPS = """
    ProfilerInitialize ProfilerDeviceSupported DeviceGetChipName ProfilerGetCounterAvailability
    ProfilerHostInitialize ProfilerHostGetMetricProperties ProfilerHostConfigAddMetrics
    ProfilerHostGetConfigImageSize ProfilerHostGetConfigImage ProfilerHostGetNumOfPasses
    RangeProfilerEnable RangeProfilerGetCounterDataSize RangeProfilerCounterDataImageInitialize
    RangeProfilerSetConfig RangeProfilerStart
""".split()
READING_STEPS = """
    RangeProfilerStop RangeProfilerDecodeData RangeProfilerGetCounterDataInfo
    ProfilerHostEvaluateToGpuValues
""".split()


class Sampling(collector_case.Case):
    def test_the_first_launch_and_three_later_ones(self):
        done = self.play("launch strided 2 100 launch strided 3 2 print")
        self.assertEqual(done.stdout, "206\n")
        self.assertEqual(
            self.counters(),
            [("strided", 0, 62), ("strided", 0, 93)] + [("strided", n, 62) for n in (3, 13, 62)],
        )
        self.assertEqual(self.timings(), {TRACED: 97, UNDER_COUNTERS: 5})
        self.assertEqual(self.query("SELECT count(DISTINCT stream) FROM launch"), [(1,)])
        self.assertEqual(self.notes(), [])
        self.assertNotIn("note:", done.stderr)

    def test_a_kernel_launched_once_has_a_time_and_a_bandwidth(self):
        self.play("launch strided 2 1", "kernel-ns=4000")
        kernel = self.kernel(self.report(), "strided")
        values = harness.values(kernel)
        self.assertEqual((kernel["launches"], values["duration_ns"]), (1, 4000))
        self.assertEqual(values["shared_store_wavefronts"], 64)
        self.assertEqual(kernel["metrics"]["shared_store_conflicts"]["bound"], "at_most")
        moved = values["dram_read_bytes"] + values["dram_write_bytes"]
        self.assertGreater(moved, 0)
        self.assertEqual(values["dram_bytes_per_second"], moved * 250_000)

    def test_no_launch_is_lost_or_doubled_whatever_cupti_does(self):
        fates = [
            f"{how}={span}"
            for how in ("omit-records", "zero-times")
            for span in ("bracket", "enabled")
        ]
        cases = [(fate,) for fate in fates] + [("push-required",), ("in-flight",)]
        cases += [("own-kernel",), ("own-kernel", "no-correlation", "kernel-ns=1")]
        cases += [("no-correlation", "kernel-ns=1", fate) for fate in fates[::2]]
        for behaviours in [*cases, ("no-correlation", "kernel-ns=1")]:
            with self.subTest(behaviours):
                self.play("launch strided 1 6 launch plain 1 2 print", *behaviours)
                self.assertEqual(self.timings(), {TRACED: 5, UNDER_COUNTERS: 3})
                self.assertEqual(
                    self.counters(), [("plain", 0, 0), ("strided", 0, 31), ("strided", 3, 31)]
                )
                self.assertEqual((self.losses(), self.notes()), ((0, 0), []))

    def test_options_choose_launches_and_tracing_stays_whole(self):
        flags = ("--kernel", "^str", "--launch-skip", "2", "--launch-count", "2")
        self.play("launch plain 1 3 launch strided 1 6", flags=flags)
        self.assertEqual(self.timings(), {TRACED: 7, UNDER_COUNTERS: 2})
        self.assertEqual(
            [row for row in self.counters() if row.value_or_cause == 31],
            [("strided", 2, 31), ("strided", 3, 31)],
        )
        report = self.report()
        self.assertEqual(
            harness.values(self.kernel(report, "strided"))["shared_load_conflicts"], 31
        )
        figure = self.kernel(report, "plain")["metrics"]["shared_load_conflicts"]
        self.assertEqual(figure["missing"], "not-selected")

    def test_off_starts_no_probe(self):
        self.trace("launch strided 1 2")
        self.assertEqual(self.counters(), [("strided", 0, "counters-off")])
        self.assertEqual(len({pid for pid, _ in self.journal()}), 1)

    def test_communication_kernels_are_left_out(self):
        self.play("launch _Z23ncclDevKernel_AllReducePj 1 2", flags=("--counters", "on"))
        self.assertEqual([cause for _, _, cause in self.counters()], ["communication-kernel"])
        self.assertEqual(self.timings(), {TRACED: 2})

    def test_nothing_is_sampled_while_a_capture_is_open(self):
        self.play("capture beside plain 1 2 launch strided 1 1 end-capture launch strided 1 1")
        self.assertEqual(self.counters(), [("plain", 0, "capture-open"), ("strided", 0, 31)])
        self.assertEqual(self.timings(), {TRACED: 2, UNDER_COUNTERS: 1})

    def test_launches_that_outlive_the_counter_libraries_are_traced(self):
        done = self.play("at-exit launch plain 1 2 print join launch strided 1 1")
        self.assertEqual(done.stdout, "3\n")
        self.assertEqual(self.counters(), [("plain", 0, "no-sample"), ("strided", 0, 31)])
        self.assertEqual(self.timings(), {TRACED: 2, UNDER_COUNTERS: 1})

    def test_a_context_that_never_drains(self):
        for behaviour in ["busy-context", "block-worker"]:
            with self.subTest(behaviour):
                flags = ("--deadline", "10ms", "--counters", "on")
                self.play("shapes plain 5 quit", behaviour, flags=flags)
                self.assertEqual(self.counters(), [("plain", 0, "device-not-idle")] * 5)
                self.assertEqual(self.timings(), {TRACED: 5})

    def test_draining_polls_unless_the_driver_is_too_old(self):
        old = ("--cupti", harness.DOUBLE / "cupti-12.4/libcupti.so.12")
        for version, blocks in [(12050, False), (12040, True)]:
            with self.subTest(version):
                self.play("launch first_only 1 1", f"driver-version={version}", flags=old)
                events = [event for _, event in self.journal()]
                self.assertEqual("tool cuCtxSynchronize" in events, blocks)
                conflicts = self.query("SELECT shared_load_conflicts FROM kernel_summary")
                self.assertEqual(conflicts, [(0,)])

    def test_waits_in_vain_use_up_the_budget(self):
        self.play(
            "shapes plain 2 quit", "busy-context", flags=("--deadline", "10ms", "--budget", "10ms")
        )
        self.assertEqual(
            [row.value_or_cause for row in self.counters()], ["device-not-idle", "sampling-budget"]
        )

    def test_a_sampled_launch_that_fails(self):
        done = self.play("launch plain 1 2 launch strided 1 5 print", "fail-launch=3")
        self.assertEqual(done.stdout, "launch failed: 701\n6\n")
        self.assertEqual(self.counters(), [("plain", 0, 0), ("strided", 3, 31)])
        self.assertEqual(self.timings(), {TRACED: 4, UNDER_COUNTERS: 2})

    def test_counters_of_several_kernels_are_discarded(self):
        self.play("launch strided 1 2", "ranges=3")
        self.assertEqual(self.counters(), [("strided", 0, "ranges-unmatched")])
        self.assertEqual(self.timings(), {TRACED: 1, UNTIMED: 1})

    def test_missing_values_are_never_zero(self):
        self.play("launch strided 1 1", "nan=dram")
        self.assertEqual(self.counters("dram_read_bytes"), [("strided", 0, "counter-unreadable")])
        self.assertEqual(self.counters(), [("strided", 0, 31)])
        self.play("launch strided 1 1", "chip=GA10B")
        self.assertEqual(self.counters("dram_read_bytes"), [("strided", 0, "dram-not-counted")])
        self.assertEqual(self.counters(), [("strided", 0, 31)])


class Concurrency(collector_case.Case):
    def test_many_threads(self):
        text = "threads 8 push work launch strided 1 50 shapes plain 4 pop join print"
        done = self.play(text, "omit-records=enabled", "buffer-records=16", "shuffle-buffers")
        self.assertEqual(done.stdout, f"{8 * (50 + 10)}\n")
        self.assertEqual(self.timings(), {TRACED: 8 * 54 - 12, UNDER_COUNTERS: 4 + 2 * 4})
        self.assertEqual(self.launches_by("nvtx_range"), {"work": 8 * 54})
        self.assertEqual(self.counters()[-4:], [("strided", n, 31) for n in (0, 3, 13, 62)])

    def test_several_gpus_and_contexts(self):
        work = "module WIDE launch strided 1 5"
        self.play(
            f"context 0 {work} destroy context 1 {work} threads 3 context 1 {work} destroy join",
            "devices=2",
            "omit-records=enabled",
            begin="",
        )
        self.assertEqual(self.launches_by("device"), {0: 5, 1: 20})
        self.assertEqual(self.counters(), [("strided", 0, 31)] * 5 + [("strided", 3, 31)] * 5)

    def test_ranks_are_only_traced_by_default(self):
        self.play("launch strided 1 2", env={"RANK": "1", "LOCAL_RANK": "1", "WORLD_SIZE": "2"})
        self.assertEqual(self.counters(), [("strided", 0, "multi-rank")])

    def test_ranks_that_share_a_gpu_take_turns(self):
        rank = (
            collector_case.script(),
            *collector_case.words("context 0 module WIDE shapes strided 20"),
        )
        job = 'for rank in 0 1 2; do RANK=$rank WORLD_SIZE=3 "$@" & done; wait'
        behaviours = ["quick-host", f"journal={self.dir / 'journal'}"]
        self.on_double(
            "sh", "-c", job, "sh", *rank, behaviours=behaviours, flags=("--counters", "on")
        )
        self.assertEqual(self.timings(), {UNDER_COUNTERS: 60})
        turns = [entry for entry in self.journal() if entry[1] in ("enabled 0", "disabled 0")]
        self.assertEqual(turns[1::2], [(pid, "disabled 0") for pid, _ in turns[::2]])


class Refusals(collector_case.Case):
    def assert_traced_alone(self, call, code):
        self.assertEqual(
            self.query("SELECT call, code FROM note WHERE call NOT NULL"), [(call, code)]
        )
        self.assertEqual(self.timings(), {TRACED: 6})
        (cause,) = self.query("SELECT cause FROM note WHERE call NOT NULL")[0]
        self.assertEqual(self.counters(), [("strided", 0, cause)])
        self.assertEqual(self.query("SELECT spill_store_bytes FROM kernel_summary"), [(0,)])
        return cause

    def test_permission_is_a_note_with_the_facts(self):
        done = self.play("launch strided 1 6 print", "deny-counters")
        self.assertEqual(done.stdout, "6\n")
        self.assert_traced_alone("cuptiProfilerGetCounterAvailability", 35)
        self.assertEqual(done.stderr.count("note:"), 1)
        facts = dict(self.query("SELECT key, value FROM fact WHERE process_id"))
        self.assertEqual(facts["probe.failed.code"], "35")

    def test_each_step_failing_in_the_probe(self):
        for index, step in enumerate([*SET_UP_STEPS, *READING_STEPS, "RangeProfilerDisable"]):
            code = (35, 26, 15, 999)[index % 4]
            with self.subTest(step):
                self.play("launch strided 1 6", f"fail={step}:{code}")
                self.assert_traced_alone("cupti" + step, code)

    def test_each_step_failing_in_the_program(self):
        for index, step in enumerate(SET_UP_STEPS):
            code = (26, 15, 999, 35)[index % 4]
            with self.subTest(step):
                self.play(
                    "launch strided 1 6",
                    f"fail={step}:{code}",
                    "spare-probe",
                    "omit-records=enabled",
                )
                self.assert_traced_alone("cupti" + step, code)

    def test_reading_fails_after_the_launch(self):
        for step in READING_STEPS:
            with self.subTest(step):
                self.play("launch strided 1 6", f"fail={step}:999", "spare-probe")
                self.assertEqual(self.timings(), {TRACED: 5, UNTIMED: 1})
                self.assertEqual(self.query("SELECT call FROM note"), [("cupti" + step,)])

    def test_a_crash_in_set_up_stays_in_the_probe(self):
        for behaviour, call in [
            ("fail=RangeProfilerEnable:crash", "cuptiRangeProfilerEnable"),
            ("crash-counted", "cuLaunchKernel"),
        ]:
            with self.subTest(behaviour):
                self.play("launch strided 1 6", behaviour)
                self.assert_traced_alone(call, -1)

    def test_unsupported_devices(self):
        for feature, cause in [("vgpu", "vgpu"), ("cmp", "mining-card")]:
            with self.subTest(feature):
                self.play("launch strided 1 6", f"unsupported={feature}")
                self.assertEqual(
                    self.assert_traced_alone("cuptiProfilerDeviceSupported", 27), cause
                )

    def test_no_range_at_all(self):
        self.play("launch strided 1 6", "ranges=0")
        self.assert_traced_alone("cuptiRangeProfilerGetCounterDataInfo", 999)

    def test_counters_that_would_end_tracing(self):
        for fate in ["omit-records", "zero-times"]:
            with self.subTest(fate):
                self.play("launch strided 1 6", f"{fate}=ever-after", "own-kernel")
                self.assert_traced_alone("cuptiRangeProfilerDisable", 999)

    def test_cupti_before_12_6(self):
        old = harness.DOUBLE / "cupti-12.4/libcupti.so.12"
        self.play("launch strided 1 6", flags=("--cupti", old))
        self.assertEqual(
            self.assert_traced_alone("cupti-range-profiler", 27), "cupti-without-counters"
        )

    def test_a_sanitizer_would_end_the_program(self):
        arguments = collector_case.words("context 0 module WIDE launch strided 1 6 print")
        for flags in [(), ("-static-libasan",)]:
            with self.subTest(flags):
                self.profile.unlink(missing_ok=True)
                program = collector_case.script("-fsanitize=address", *flags)
                done = self.on_double(program, *arguments, env={"ASAN_OPTIONS": "detect_leaks=0"})
                self.assertEqual(done.stdout, "6\n")
                self.assertEqual(self.counters(), [("strided", 0, "sanitized-program")])
                self.assertEqual(self.timings(), {TRACED: 6})

    def test_the_launcher_names_a_launch_that_hangs(self):
        journal = self.dir / "journal"
        journal.touch()
        behaviours = (
            "fail=RangeProfilerStop:hang",
            "spare-probe",
            "quick-host",
            f"journal={journal}",
        )
        command = [
            *(
                harness.WARPSTAT,
                "run",
                "-o",
                self.profile,
                "--cupti",
                harness.DOUBLE / "libcupti.so.13",
            ),
            *(
                collector_case.script(),
                *collector_case.words("context 0 module WIDE launch strided 1 1"),
            ),
        ]
        environment = {**os.environ, **harness.double_environment(*behaviours)}
        with subprocess.Popen(
            command, env=environment, cwd=self.dir, stderr=subprocess.PIPE, text=True
        ) as launcher:
            harness.wait_until(lambda: "blocked" in journal.read_text())
            launcher.send_signal(signal.SIGTERM)
            message = " ".join(launcher.communicate()[1].split())
        self.assertIn("strided", message)
        self.assertIn("--counters off", message)


class RuntimePrograms(collector_case.Case):
    def test_a_hardware_case_gives_its_measured_counters(self):
        program = harness.nvcc_for_double(harness.HARDWARE / "tile_columns.cu")
        self.on_double(program)
        metrics = self.kernel(self.report(), "tile_columns")["metrics"]
        for key, value in [("shared_load_wavefronts", 1024), ("shared_store_conflicts", 992)]:
            self.assertEqual((metrics[key]["value"], metrics[key]["source"]), (value, "measured"))

    def test_spills_are_those_of_ptxas_with_or_without_counters(self):
        source = collector_case.SOURCES / "spilling.cu"
        ptxas = self.execute(harness.NVCC, "-cubin", "-arch=sm_90", "-Xptxas=-v", source).stderr
        stores, loads = map(
            int, re.search(r"(\d+) bytes spill stores, (\d+) bytes spill", ptxas).groups()
        )
        self.assertGreater(stores, 0)
        for behaviours in [("quick-host",), ("quick-host", "fail=RangeProfilerStart:26")]:
            with self.subTest(behaviours):
                self.profile.unlink(missing_ok=True)
                self.on_double(harness.nvcc_for_double(source), behaviours=behaviours)
                self.assertEqual(
                    self.query(
                        "SELECT launches, spill_store_bytes, spill_load_bytes FROM kernel_summary"
                    ),
                    [(1, stores, loads)],
                )
