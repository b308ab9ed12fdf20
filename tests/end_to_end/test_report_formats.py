"""Every format of `report`: what it holds, and that the user's text stays text."""

import contextlib
import csv
import io
import json
import os
import resource
import select
import subprocess

from browser import Browser
from harness import WARPSTAT, Case, wait_until
from made_profile import UNTIMED, MadeProfile, make_sketch, shared_load, validate
from trace_processor import trace_processor

FORMATS = ["table", "json", "csv", "html", "trace"]

HOSTILE = (
    b"=cmd(),\"q\" 'q' \\ </script><script>window.ran=1</script><img src=x onerror=window.ran=1>"
    b"<!-- %s%n \x1b[2J\x07\r\n\xc2\x9b\xe2\x80\xae\xff\xc0\xaf\xed\xa0\x80 \xe6\xa0\xb8"
)
AS_JSON = HOSTILE.decode(errors="replace")
SPELLED_OUT = (
    "=cmd(),\"q\" 'q' \\ </script><script>window.ran=1</script><img src=x onerror=window.ran=1>"
    r"<!-- %s%n \x1b[2J\x07\x0d\n\u009b\u202e\xff\xc0\xaf\xed\xa0\x80 " + "\u6838"
)


def make_hostile(path, spill_bytes=8):
    """The same text in every place that a program or its user can put some."""
    run = {"label": HOSTILE, "command": HOSTILE, "revision": HOSTILE, "directory": str(path.parent)}
    (path.parent / "k.cu").write_bytes(HOSTILE.replace(b"\r\n", b""))
    process = {"host": HOSTILE, "rank": 0, "world_size": 3, "complete": 0}
    with MadeProfile(path, run, process, {"name": HOSTILE}) as made:
        spill = {"kind": "spill_store", "file": HOSTILE, "line": 1, "bytes": spill_bytes}
        kernel = made.kernel(HOSTILE, [spill], module=HOSTILE, spill_store_bytes=spill_bytes)
        shape = made.shape(kernel, occupancy_limiter=HOSTILE)
        made.launches(shape, [5000], range_id=made.insert("nvtx_range", path=HOSTILE))
        made.sample(shape, "simulated", sites=[shared_load(1, 2, "k.cu", instruction=HOSTILE)])
        made.note("recording-stopped", detail=HOSTILE, kernel_id=kernel)


class Formats(Case):
    def output(self, name, *options, **how):
        return self.warpstat("report", self.profile, "--format", name, *options, **how).stdout

    def test_csv_has_a_source_beside_each_figure(self):
        make_sketch(self.profile)
        rows = list(csv.DictReader(io.StringIO(self.output("csv"))))
        self.assertEqual([row["launches"] for row in rows], ["1000", "200", "4"])
        for column, text in {
            "name": "void transpose<float, 32>(float const*, float*)",
            "grid": "1024x1x1",
            "duration_ns": "1420000",
            "dram_read_bytes": "268435456",
            "dram_read_bytes_source": "simulated estimate",
            "global_load_sectors": "",
            "global_load_sectors_source": "missing: not-counted",
        }.items():
            self.assertEqual(rows[0][column], text)

    def test_no_format_lets_a_control_or_a_malformed_byte_through(self):
        self.profile = self.dir / os.fsdecode(HOSTILE.replace(b"/", b""))
        make_hostile(self.dir / "made.db")
        (self.dir / "made.db").rename(self.profile)
        for name in FORMATS:
            for options in [["--detail"], ["--by-range"]]:
                self.output(name, *options, "-o", "out")
                text = (self.dir / "out").read_bytes().decode()
                self.assertIn("window.ran", text)
                self.assertTrue(text.replace("\n", "").isprintable(), name)

    def test_hostile_text_reads_back_as_it_was(self):
        make_hostile(self.profile)
        report = validate(json.loads(self.output("json")))
        self.assertEqual(report["kernels"][0]["name"], AS_JSON)
        self.assertEqual(report["ranges"][0]["path"], AS_JSON)
        self.assertEqual(report["runs"][0]["label"], AS_JSON)
        (row,) = csv.DictReader(io.StringIO(self.output("csv", "--by-range")))
        for column in ["name", "module", "device", "range"]:
            self.assertEqual(row[column], "'" + SPELLED_OUT)
        self.assertEqual(
            json.loads(self.output("trace"))["traceEvents"][-1]["args"]["range"], AS_JSON
        )
        self.assertIn(f"\nlabel: {SPELLED_OUT}\n", self.output("table", env={"COLUMNS": "300"}))

    def test_the_locale_changes_nothing(self):
        make_hostile(self.profile)
        env = {"LOCPATH": str(self.dir), "LC_ALL": "commas"}
        (self.dir / "source").write_text(
            'LC_NUMERIC\ndecimal_point ","\nthousands_sep "."\ngrouping 3\nEND LC_NUMERIC\n'
        )
        # It warns of the categories that are left out, and fills them in.
        self.execute("localedef", "-c", "-i", "source", self.dir / "commas", status=None)
        if self.execute("printf", "%.1f", "1", env=env).stdout != "1,0":
            self.skipTest("cannot build a locale")
        for name in FORMATS:
            plain = self.output(name, env={"LC_ALL": "C"})
            self.assertEqual(self.output(name, env=env), plain)
            self.assertEqual(self.output(name, env={"LC_ALL": "C.UTF-8"}), plain)

    def test_a_closed_pipe_ends_it_quietly(self):
        make_sketch(self.profile)
        for name in FORMATS:
            reader, writer = os.pipe()
            os.close(reader)
            command = [WARPSTAT, "report", self.profile, "--format", name]
            done = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE)
            os.close(writer)
            self.assertEqual((done.returncode, done.stderr), (0, b""))

    def test_a_non_blocking_pipe_gets_all_of_it(self):
        make_sketch(self.profile)
        reader, writer = os.pipe()
        os.set_blocking(writer, False)
        command = [WARPSTAT, "report", self.profile, "--format", "trace"]
        with subprocess.Popen(command, stdout=writer), open(reader) as pipe:
            wait_until(lambda: not select.select([], [writer], [], 0)[1])
            os.close(writer)
            self.assertEqual(pipe.read(), self.output("trace"))

    def test_a_full_disk_is_an_error_and_leaves_no_half_report(self):
        make_sketch(self.profile)

        def limit_files():
            resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

        for name in FORMATS:
            command = [WARPSTAT, "report", self.profile, "--format", name]
            done = self.execute("sh", "-c", '"$@" >/dev/full', "sh", *command, status=2)
            self.assertIn("No space left on device", done.stderr)
            done = self.execute(*command, "-o", "out", status=2, preexec_fn=limit_files)
            self.assertIn("cannot write out: File too large", done.stderr)
            self.assertFalse((self.dir / "out").exists())

    def test_a_profile_is_never_overwritten_with_a_report(self):
        make_sketch(self.profile)
        before = self.profile.read_bytes()
        done = self.warpstat("report", "-o", self.profile, status=2)
        self.assertIn("is a profile", done.stderr)
        self.assertEqual(self.profile.read_bytes(), before)


class Trace(Case):
    SLICES = [("a", 0, 9001), ("a", 2000, 9000), ("HtoD", 2500, 20_000), ("a", 9001, 5)]

    def setUp(self):
        super().setUp()
        with MadeProfile(self.profile) as made:
            shape = made.shape(made.kernel("a(int)"))
            for start_ns, duration_ns in [(9001, 5), (2000, 9000), (0, 9001)]:
                made.clock_ns = start_ns
                made.launches(shape, [duration_ns], in_graph=1)
            made.clock_ns = 50_000
            made.launches(shape, [None], timing=UNTIMED)
            made.launched("left_out()", [10])
            copy = {"kind": "HtoD", "bytes": 64, "start_ns": 2500, "duration_ns": 20_000}
            made.insert("copy", device_id=1, stream=7, **copy)
            made.insert("device_activity", device_id=1, kind=0, time_ns=0, percent=12.5)
        self.warpstat("report", self.profile, "--format", "trace", "--kernel", "^a", "-o", "t.json")

    def test_slices_keep_their_nanoseconds_and_never_overlap_on_a_thread(self):
        events = json.loads((self.dir / "t.json").read_text())["traceEvents"]
        threads = {e["tid"]: e["args"]["name"] for e in events if e["name"] == "thread_name"}
        slices = sorted((e for e in events if e["ph"] == "X"), key=lambda event: event["ts"])
        self.assertEqual(
            [(e["name"], round(e["ts"] * 1000), round(e["dur"] * 1000)) for e in slices],
            self.SLICES,
        )
        self.assertEqual(
            [threads[event["tid"]] for event in slices],
            ["GPU 0 stream 7", "GPU 0 stream 7 (2)", "GPU 0 stream 7 copies", "GPU 0 stream 7"],
        )
        self.assertEqual([e["ts"] for e in events if e["ph"] == "i"], [50])
        self.assertEqual(
            [e["args"] for e in events if e["ph"] == "C"], [{"dram_percent_of_peak": 12.5}]
        )

    def load_in_perfetto(self, perfetto, name):
        perfetto.load(self.dir / name)
        complaints = "select name, value from stats where severity != 'info' and value != 0"
        self.assertEqual(perfetto.query(complaints), [])

    def test_perfetto_loads_every_event_without_complaint(self):
        stack = contextlib.ExitStack()
        self.addCleanup(stack.close)
        perfetto = stack.enter_context(trace_processor(self.dir))
        self.load_in_perfetto(perfetto, "t.json")
        slices = perfetto.query(
            "select slice.name, ts, dur, category, depth, thread.name as thread,"
            " process.name as process from slice join thread_track on track_id = thread_track.id"
            " join thread using (utid) join process using (upid) order by ts"
        )
        stream, process = "GPU 0 stream 7", "node pid 101"
        self.assertEqual(
            slices,
            [
                ("a", 0, 9001, "kernel", 0, stream, process),
                ("a", 2000, 9000, "kernel", 0, f"{stream} (2)", process),
                ("HtoD", 2500, 20_000, "copy", 0, f"{stream} copies", process),
                ("a", 9001, 5, "kernel", 0, stream, process),
                ("a", 50_000, 0, "kernel without a time", 0, stream, process),
            ],
        )
        counters = "select name, ts, value from counter join track on track_id = track.id"
        self.assertEqual(perfetto.query(counters), [("whole GPU 0 dram_percent_of_peak", 0, 12.5)])

        make_hostile(self.dir / "hostile.db")
        self.warpstat("report", "hostile.db", "--format", "trace", "-o", "hostile.json")
        self.load_in_perfetto(perfetto, "hostile.json")
        ranges = "select dur, extract_arg(arg_set_id, 'args.range') from slice"
        self.assertEqual(perfetto.query(ranges), [(5000, AS_JSON)])

        # The check can fail: on one thread, the launches that overlap draw a complaint.
        events = json.loads((self.dir / "t.json").read_text())["traceEvents"]
        crowded = [{**event, "tid": 2} for event in events if event.get("cat") == "kernel"]
        (self.dir / "crowded.json").write_text(json.dumps({"traceEvents": crowded}))
        with self.assertRaisesRegex(AssertionError, "overlapping"):
            self.load_in_perfetto(perfetto, "crowded.json")


class Page(Case):
    @classmethod
    def setUpClass(cls):
        cls.browser = Browser()
        cls.addClassCleanup(cls.browser.close)

    def open(self, *command, status=0):
        page = self.dir / f"{command[0]}.html"
        page.write_text(self.warpstat(*command, "--format", "html", status=status).stdout, "utf-8")
        self.browser.open(page)
        self.assertEqual(self.browser.problems, [])
        self.assertEqual(self.browser.requests, [page.as_uri()])
        return self.browser

    def test_the_table_sorts_and_chooses_a_kernel(self):
        make_sketch(self.profile)
        page = self.open("report", self.profile)
        self.assertEqual(page.each("#kernels td.name"), ["transpose<float, 32>", "stencil", "init"])
        page.click("#kernels th:nth-child(3) button")
        self.assertEqual(page.each("#kernels td:nth-child(3)"), ["5.00 ms", "2.40 ms", "1.42 ms"])
        page.click("#kernels th:nth-child(3) button")
        self.assertEqual(page.each("#kernels td:nth-child(3)"), ["1.42 ms", "2.40 ms", "5.00 ms"])
        self.assertEqual(page.each("#kernel .cost"), ["shared load: ~32,000 wavefronts, 32x ideal"])
        page.click("#kernels tbody tr:nth-child(2)")
        self.assertEqual(page.each("#kernel .cost"), ["spill store: 360 B/thr, in a loop"])
        self.assertEqual(page.each("#findings .tag"), ["load conflicts", "spills"])

    def test_the_charts_draw_the_figures(self):
        make_sketch(self.profile)
        page = self.open("report", self.profile)
        widths = page.each("#bandwidth .fill.simulated", "node.style.width")
        self.assertEqual(widths, ["11.28%", "32.82%", "80.55%"])
        # init takes the first 1% of the time, transpose the next 74%, and stencil the rest.
        pixels = "[5, 500, 900].map(x => node.getContext('2d').getImageData(x, 99, 1, 1).data)"
        (drawn,) = page.each("canvas", pixels + ".map(([r, g, b]) => `rgb(${r}, ${g}, ${b})`)")
        keys = page.each("#timeline .swatch", "getComputedStyle(node).backgroundColor")
        self.assertEqual(drawn, [keys[2], keys[0], keys[1]])

    def test_source_is_shown_around_each_cost(self):
        (self.dir / "k.cu").write_text("".join(f"line {n}\n" for n in range(1, 24)))
        with MadeProfile(self.profile, run={"directory": str(self.dir)}) as made:
            sites = [shared_load(line, 2, "k.cu") for line in (2, 4, 22, 99)]
            sites.append(shared_load(None, 2, None))
            made.sample(made.launched("k()", [10]), "simulated", sites=sites)
        page = self.open("report", self.profile)
        shown = [f"{n}line {n}" for n in [*range(1, 8), *range(19, 24)]]
        self.assertEqual(page.each("#kernel .line"), [*shown, "99"])
        self.assertEqual(len(page.each("#kernel .cost")), 5)

    def test_an_empty_profile_says_why(self):
        with MadeProfile(self.profile) as made:
            made.note("no-launches")
        self.assertIn("launched no kernel", self.open("report", self.profile).each(".note")[0])

    def test_hostile_text_stays_text(self):
        make_hostile(self.profile)
        make_hostile(self.dir / "after.db", spill_bytes=16)
        for command in [["report", self.profile], ["diff", self.profile, "after.db"]]:
            page = self.open(*command)
            self.assertIsNone(page.evaluate("window.ran"))
            self.assertEqual(page.each("script, img", "node.tagName"), ["SCRIPT", "SCRIPT"])
            self.assertIn(SPELLED_OUT, page.each("main")[0])

    def test_revisions_are_charted_and_the_gate_is_shown(self):
        for label, registers in [("one", 32), ("two", 64), ("three", 16)]:
            with MadeProfile(self.dir / f"{label}.db", run={"label": label}) as made:
                made.launched("k()", [1000], registers=registers)
        page = self.open(
            "diff", "one.db", "two.db", "three.db", "--fail-on", "registers>40", status=1
        )
        self.assertEqual(page.each(".chart figcaption"), ["registers"])
        self.assertEqual(page.each(".bars .fill", "node.style.width"), ["50%", "100%", "25%"])
        self.assertEqual(page.each("#gate .tag"), ["breached"])
