"""The collector against what NVIDIA's documents and other tools report of real CUPTI."""

import re
import shutil
import signal

import collector_case
import harness
from collector_case import TRACED, UNDER_COUNTERS


class OtherProfilers(collector_case.Case):
    def only_note(self):
        """Its cause, and its detail with T for each time."""
        ((cause, detail),) = self.query("SELECT cause, detail FROM note")
        return cause, re.sub(r"\d+\.\d s", "T", detail)

    def library_named(self, name):
        path = self.dir / name
        path.parent.mkdir(exist_ok=True)
        shutil.copy(harness.cc(harness.PROGRAMS / "system/nothing.c", "-shared", "-fPIC"), path)
        return path

    def test_one_that_came_first(self):
        begin = f"dlopen {self.library_named('libproton.so')} context 0 module WIDE"
        done = self.play("launch plain 1 2 print", "subscribed", begin=begin)
        self.assertEqual(done.stdout, "2\n")
        self.assertEqual(
            self.query("SELECT cause, call, code FROM note WHERE process_id"),
            [("other-profiler", "cuptiSubscribe", 39)],
        )
        self.assertIn("probably Proton, and came first", " ".join(done.stderr.split()))

    def test_one_that_takes_the_buffers(self):
        torch = self.library_named("libtorch_cpu.so")
        self.trace(f"dlopen {torch} launch plain 1 10", "refused-after=4", "steal-after=4")
        self.assertEqual(self.timings(), {TRACED: 4})
        detail = (
            "6 of 10 traced launches have no record. The last that warpstat got is from T after "
            "CUDA started. The other tool is probably torch.profiler."
        )
        self.assertEqual(self.only_note(), ("records-taken", detail))

    def test_one_that_takes_the_records_of_graphs(self):
        self.trace("capture launch plain 1 2 end-capture replay 5", "steal-after=4")
        self.assertEqual(self.timings(), {TRACED: 4})
        self.assertIn("The last 3 graph launches have no record.", self.only_note()[1])

    def test_one_that_is_refused(self):
        libraries = [self.library_named(name) for name in ("libtorch_cpu.so", "libproton.so")]
        begin = "dlopen {} dlopen {} context 0 module WIDE".format(*libraries)
        detail = "That happened within T of CUDA's start. The other tool is probably Proton."
        for text in ["launch plain 1 2", "threads 1 launch plain 1 2 launch strided 1 1 join"]:
            with self.subTest(text):
                self.play(text, "refused-after=2", begin=begin)
                self.assertEqual(self.only_note(), ("profiler-displaced", detail))
                self.assertEqual(self.launches_by("kernel")["plain"], 2)

    def test_one_that_finalizes(self):
        library = self.library_named("cupti/cupti.cpython-312.so")
        done = self.play(f"dlopen {library} launch plain 1 10 print", "finalized-after=3")
        self.assertEqual(done.stdout, "10\n")
        self.assertEqual(self.timings(), {TRACED: 2, UNDER_COUNTERS: 1})
        detail = "That happened within T of CUDA's start. The other tool is probably cupti-python."
        self.assertEqual(self.only_note(), ("tracing-ended", detail))
        self.assertEqual(self.query("SELECT complete FROM process"), [(1,)])


class Crashes(collector_case.Case):
    def test_a_crash_in_subscribing_stays_in_a_child(self):
        for call in ["Subscribe", "ActivityEnable"]:
            with self.subTest(call):
                done = self.play("launch plain 1 2 print", f"fail={call}:crash")
                self.assertEqual(done.stdout, "2\n")
                self.assertEqual(
                    self.query("SELECT cause, call FROM note WHERE process_id"),
                    [("cupti-crashed", "cupti" + call)],
                )

    def test_a_program_that_dies_in_our_call_is_told_which(self):
        for call in ["Subscribe", "ActivityEnable", "RangeProfilerEnable", "ActivityFlushAll"]:
            with self.subTest(call):
                behaviours = (f"fail={call}:crash", "spare-probe")
                done = self.play("launch plain 1 2", *behaviours, status=-signal.SIGSEGV)
                self.assertEqual(
                    self.query("SELECT detail FROM note WHERE cause = 'died-in-call'"),
                    [(f"The call was cupti{call}.",)],
                )
                self.assertIn(f"cupti{call}", done.stderr)
                self.assertEqual(list(self.dir.glob("*.d")), [])

    def test_wild_names(self):
        for load in ["module", "library"]:
            with self.subTest(load):
                text = f"launch strided 1 5 unload {load} NARROW launch strided 1 1 print"
                done = self.play(text, "wild-names", begin=f"context 0 {load} WIDE")
                self.assertEqual(done.stdout, "6\n")
                self.assertEqual(
                    self.counters(), [("strided", 0, 1), ("strided", 0, 31), ("strided", 3, 31)]
                )
                self.assertEqual(self.notes(), [])

    def test_a_launch_that_nobody_names_is_traced(self):
        self.play(
            "launch strided 1 2", "wild-names", "driver-version=12020", flags=self.old_cupti()
        )
        self.assertEqual(self.launches_by("kernel"), {"strided": 2})
        self.assertEqual(self.counters(), [("strided", 0, "unnamed-launch")])

    def old_cupti(self):
        return ("--cupti", harness.DOUBLE / "cupti-12.4/libcupti.so.12")


class Flushing(collector_case.Case):
    def test_the_first_cupti_13_is_flushed_only_at_the_end(self):
        self.trace("launch plain 1 3 outlast 600 destroy", "cupti-version=130000")
        flushes = [event for _, event in self.journal() if event.startswith("flushed")]
        self.assertEqual(flushes, ["flushed plain", "flushed forced"])
        self.assertEqual((self.timings(), self.notes()), ({TRACED: 3}, ["flush-deferred"]))

    def test_never_beside_a_counter_session(self):
        self.play("launch plain 1 2", "counted-ms=600")
        self.assertEqual(self.timings(), {TRACED: 1, UNDER_COUNTERS: 1})

    def test_before_a_context_ends(self):
        for begin, end in [("context 0", "destroy"), ("primary", "reset")]:
            with self.subTest(end):
                self.trace(
                    f"launch plain 1 3 {end}", "destroy-loses-records", begin=f"{begin} module WIDE"
                )
                self.assertEqual((self.timings(), self.notes()), ({TRACED: 3}, []))

    def test_records_that_only_force_brings(self):
        self.play("launch plain 1 6", "zero-times=bracket", "hold-untimed")
        self.assertEqual((self.timings(), self.notes()), ({TRACED: 4, UNDER_COUNTERS: 2}, []))


class Devices(collector_case.Case):
    def test_tracing_outlasts_a_refusal_that_switches_it_off(self):
        refusal = ("fail=RangeProfilerEnable:35", "spare-probe", "failure-stops-tracing")
        self.play("launch strided 1 6", *refusal)
        self.assertEqual(self.timings(), {TRACED: 6})

    def test_withheld_dram_counters_cost_no_others(self):
        self.play("launch strided 1 1", "dram-unavailable")
        self.assertEqual(self.counters(), [("strided", 0, 31)])
        self.assertEqual(self.counters("dram_read_bytes"), [("strided", 0, "dram-not-counted")])

    def test_a_mig_instance_has_nvmls_spelling(self):
        for behaviours, prefix in [((), "GPU-"), (("mig",), "MIG-")]:
            self.trace("launch plain 1 1", *behaviours)
            self.assertEqual(self.query("SELECT substr(uuid, 1, 4) FROM device"), [(prefix,)])

    def test_an_integrated_gpu_has_no_peak(self):
        self.play("launch strided 1 1", "integrated")
        figure = self.kernel(self.report(), "strided")["metrics"]["dram_percent_of_peak"]
        self.assertEqual(figure["missing"], "peak-unknown")


class Nvtx(collector_case.Case):
    def test_a_release_that_asks_whether_domains_are_enabled(self):
        harness.vendor("python/lib/*/site-packages/nvtx")
        program = (harness.VENDOR / "python/bin/python", collector_case.SOURCES / "nvtx_ranges.py")
        expected = dict.fromkeys(["a", "D:b", "c", "d", "e"], 1)
        self.on_double(*program, behaviours=["quick-host"])
        self.assertEqual(self.launches_by("nvtx_range"), expected)
        self.profile.unlink()
        self.simulate(*program)
        self.assertEqual(self.launches_by("nvtx_range"), expected)
