"""What `report` concludes from a profile: figures, findings, notes, ranks and ranges."""

import os
import pty
import random
import statistics
import subprocess

from harness import WARPSTAT, Case, causes, values
from made_profile import (
    MIB,
    UNDER_COUNTERS,
    UNTIMED,
    MadeProfile,
    make_sketch,
    overwrite_columns,
    shared_load,
    validate,
)

SKETCH = """\
3 kernels, 1,204 launches, 1.92 s on Made-up GPU (sm_90)                         profile: profile.db

kernel                launches   median  time  regs  spills     bank conflicts  DRAM        peak
transpose<float, 32>     1,000  1.42 ms   74%    18  none       ~32-way loads   ~378 GB/s    11%
stencil                    200  2.40 ms   25%    32  360 B/thr  ~none           ~1.10 TB/s   33%
init                         4  5.00 ms    1%    10  none       ~none           ~2.70 TB/s   81%
                                                                                     ~ simulated

transpose<float, 32>  transpose.cu:20  all 32 lanes of this load hit one bank (stride 128 B).
                                       Untested: if lanes walk down a column, pad each row by the
                                       width of the array's widest access, or swizzle it.
stencil               stencil.cu:41    spills 360 B per thread, inside a loop; it is capped at 32
                                       registers.
                                       Its blocks have 256 threads: try __launch_bounds__(256),
                                       which overrules -maxrregcount too.

note: Hardware counters are closed to non-administrators here. Figures marked ~ are simulated
      instead. `warpstat explain` prints the fix to send to your administrator.
"""


class ReportCase(Case):
    def report(self, *arguments):
        return validate(super().report(*arguments))

    def only(self):
        (kernel,) = self.report()["kernels"]
        return kernel

    def table(self, *arguments, columns=100):
        env = {"COLUMNS": str(columns)}
        return self.warpstat("report", self.profile.name, *arguments, env=env).stdout

    def words(self, *arguments):
        """The table with its layout taken out."""
        return " ".join(self.table(*arguments, columns=200).split())


class Table(ReportCase):
    def test_leads_with_the_answer_and_gives_the_note_once(self):
        make_sketch(self.profile)
        self.assertEqual(self.table(), SKETCH)

    def test_fits_any_terminal_and_keeps_the_three_answers(self):
        with MadeProfile(self.profile) as made:
            for size in range(2):
                name = f"void very::{'long_' * 40}name<{'float, ' * 30}{size}>(float*)"
                made.sample(made.launched(name, [9000] * 3, spill_store_bytes=8), "measured")
        for columns in (70, 80, 100, 160):
            table = self.table(columns=columns)
            self.assertLessEqual(max(map(len, table.splitlines())), columns, table)
            self.assertRegex(table, "spills +bank conflicts +DRAM")
            rows = table.splitlines()[3:5]
            self.assertNotEqual(rows[0].split("  ")[0], rows[1].split("  ")[0])

    def test_a_column_stays_if_a_wider_one_that_went_left_it_room(self):
        with MadeProfile(self.profile) as made:
            kernel = made.kernel("a_kernel_with_a_name_of_some_length()", spill_store_bytes=800)
            for side in (1000, 2000):
                shape = made.shape(kernel, grid=(side, side, side), block=(16, 16, 4))
                made.launches(shape, [9000])
                made.sample(shape, "measured")
        self.assertRegex(self.table(columns=80), "kernel +median +time +spills .* DRAM +peak")

    def test_sorts_and_cuts(self):
        make_sketch(self.profile)
        for order, names in {
            "time": ["transpose", "stencil", "init"],
            "median": ["init", "stencil", "transpose"],
            "registers": ["stencil", "transpose", "init"],
            "spills": ["stencil", "transpose", "init"],
            "dram": ["init", "stencil", "transpose"],
            "name": ["init", "stencil", "transpose"],
            "first-launch": ["init", "transpose", "stencil"],
        }.items():
            kernels = self.report(self.profile, "--sort", order)["kernels"]
            self.assertEqual([name in k["name"] for name, k in zip(names, kernels)], [True] * 3)
        self.assertIn("and 2 more launch shapes, with 26% of the time", self.table("--top", "1"))
        self.assertEqual(len(self.report(self.profile, "--top", "2")["kernels"]), 2)

    def test_a_filtered_kernel_keeps_its_share_of_the_whole(self):
        make_sketch(self.profile)
        (stencil,) = self.report(self.profile, "--kernel", "^sten")["kernels"]
        self.assertEqual(stencil["time_share"], 480 / 1920)
        done = self.warpstat("report", self.profile, "--kernel", "absent")
        self.assertIn("no kernel matches 'absent'", done.stderr)

    def test_rows_of_one_name_are_told_apart(self):
        with MadeProfile(self.profile) as made:
            first = made.kernel("step()", module="/a/liba.so")
            made.launches(made.shape(first, grid=(8, 2, 1)), [3000])
            made.launches(made.shape(first, grid=(64, 1, 1)), [2000])
            made.launched("step()", [1000], module="/b/libb.so", code_hash=2)
        words = self.words()
        self.assertIn("2 kernels, 3 launches", words)
        for row in ["step liba.so 8x2, 256", "step liba.so 64, 256", "step libb.so 1024, 256"]:
            self.assertIn(row, words)

    def test_detail_shows_the_source_of_one_kernel(self):
        (self.dir / "k.cu").write_text("first\n\t  x = tile[a][b];\n")
        (self.dir / "private").write_text("secret\nsecret\n")
        inlined = {"file": "/usr/local/cuda/include/mma.hpp", "inlined_at": "k.cu:2\nmain.cu:9"}
        with MadeProfile(self.profile, run={"directory": str(self.dir), "started_ns": 1}) as made:
            sites = [shared_load(2, 4, "k.cu"), shared_load(700, 2, **inlined)]
            made.sample(made.launched("k()", [10]), "simulated", sites=sites)
            made.sample(
                made.launched("other()", [9]), "simulated", sites=[shared_load(1, 1, "private")]
            )
        self.assertIn(
            "k.cu (edited since the run, so lines may have moved) "
            "2 x = tile[a][b]; shared load ~4,000 wavefronts, 4x ideal "
            "shared load ~2,000 wavefronts, 2x ideal, inlined at main.cu:9",
            self.words("--kernel", "^k"),
        )
        self.assertNotIn("wavefronts, 4x ideal", self.words())
        self.assertIn("private 1 shared load ~1,000 wavefronts, ideal", self.words("--detail"))

    def on_terminal(self, **env):
        ours, theirs = pty.openpty()
        env = {**os.environ, "TERM": "xterm", "NO_COLOR": "", **env}
        output = b""
        with subprocess.Popen([WARPSTAT, "report", self.profile], stdout=theirs, env=env):
            os.close(theirs)
            try:
                while chunk := os.read(ours, 4096):
                    output += chunk
            except OSError:
                pass  # how a terminal says that its other side has closed
        os.close(ours)
        self.assertIn(b"32-way loads", output)
        return output

    def test_colour_is_for_terminals_that_want_it(self):
        make_sketch(self.profile)
        self.assertIn(b"\033[31m~32-way loads\033[0m", self.on_terminal())
        self.assertNotIn(b"\033", self.on_terminal(NO_COLOR="1"))
        self.assertNotIn(b"\033", self.on_terminal(TERM="dumb"))
        self.assertNotIn("\033", self.table())


class Figures(ReportCase):
    def test_the_median_is_exact_across_processes(self):
        numbers = random.Random(1)
        parts = [[int(numbers.lognormvariate(12, 4)) for _ in range(n)] for n in (501, 1, 700)]
        with MadeProfile(self.profile) as made:
            kernel = made.kernel("k()")
            for part in parts:
                made.add_process()
                made.launches(made.shape(kernel), part)
        durations = sum(parts, [])
        self.assertEqual(
            self.only()["traced"],
            {
                "launches": 1202,
                "total_ns": sum(durations),
                "least_ns": min(durations),
                "median_ns": statistics.median(durations),
                "most_ns": max(durations),
            },
        )

    def test_times_under_counters_stay_apart(self):
        with MadeProfile(self.profile) as made:
            shape = made.shape(made.kernel("k()"))
            made.launches(shape, [90_000], timing=UNDER_COUNTERS)
            made.launches(shape, [1000, 3000])
            made.launches(shape, [None], timing=UNTIMED)
        kernel = self.only()
        self.assertEqual(kernel["launches"], 4)
        self.assertEqual(kernel["metrics"]["duration_ns"], {"value": 2000, "source": "measured"})
        self.assertEqual(kernel["under_counters"]["total_ns"], 90_000)

    def test_a_kernel_launched_once_has_a_marked_time_and_a_bandwidth(self):
        with MadeProfile(self.profile) as made:
            shape = made.shape(made.kernel("k()"))
            made.launches(shape, [4000], timing=UNDER_COUNTERS)
            made.sample(shape, "measured", 0, duration_ns=4000, dram_read_bytes=1_999_000)
        metrics = self.only()["metrics"]
        self.assertTrue(metrics["duration_ns"]["under_counters"])
        self.assertEqual(metrics["dram_bytes_per_second"], {"value": 5e11, "source": "measured"})
        self.assertEqual(metrics["dram_percent_of_peak"]["value"], 25)
        self.assertIn(
            "*4.00 us 100% 32 none none 500 GB/s 25% * timed under counters", self.words()
        )

    def test_measured_bytes_are_set_against_the_time_of_the_same_launches(self):
        with MadeProfile(self.profile) as made:
            shape = made.launched("k()", [10] * 9)
            made.sample(shape, "measured", duration_ns=2000)
        self.assertEqual(values(self.only())["dram_bytes_per_second"], 1e9)

    def test_only_measured_dram_warms_up(self):
        """Of 10 launches, the first stands for itself, and four later samples for the other 9."""
        with MadeProfile(self.profile) as made:
            shape = made.launched("k()", [1000] * 10)
            for ordinal, weight, ways, dram in [(1, 3, 2, 100), (0, 1, 33, 9000), (4, 1, 6, 500)]:
                figures = shared("load", 1000 * ways, 1000 * (ways - 1))
                sites = [shared_load(1, ways)]
                made.sample(shape, "simulated", ordinal, weight, sites, **figures)
                made.sample(shape, "measured", ordinal, weight, dram_read_bytes=dram, **figures)
        kernel = self.only()
        self.assertEqual(values(kernel)["dram_read_bytes"], 200)
        self.assertEqual(values(kernel)["shared_conflicts"], (32_000 + 9 * 2000) / 10)
        self.assertEqual(kernel["launches_sampled"], 5)
        self.assertEqual([site["wavefronts"] for site in kernel["sites"]], [6000])

    def test_mean_bytes_are_divided_by_the_mean_time_of_like_launches(self):
        for ordinal, rate in [(1, 2000 / 400e-9), (0, 2000 / 8000e-9)]:
            self.profile.unlink(missing_ok=True)
            with MadeProfile(self.profile) as made:
                shape = made.launched("k()", [8000, 100, 100, 1000])
                made.sample(shape, "simulated", ordinal)
            self.assertAlmostEqual(values(self.only())["dram_bytes_per_second"] / rate, 1)

    def test_a_total_that_lacks_atomics_is_a_lower_bound(self):
        with MadeProfile(self.profile) as made:
            made.sample(made.launched("k()", [1000], shared_bytes=128), "measured")
        metrics = self.only()["metrics"]
        self.assertIsNone(metrics["shared_atomic_conflicts"]["value"])
        self.assertEqual(metrics["shared_conflicts"]["bound"], "at_least")
        self.assertIn("none seen", self.words())

    def test_partly_simulated_conflicts_are_a_bound_and_never_none(self):
        for conflicts, cell in (0, "none - "), (5, "none ~>=5 "):
            self.profile.unlink(missing_ok=True)
            with MadeProfile(self.profile) as made:
                shape = made.launched("k()", [1000], shared_bytes=128)
                counts = {"shared_load_wavefronts": 1000, "shared_load_conflicts": conflicts}
                made.sample(shape, "simulated", **counts, shared_copy_conflicts="uncounted-access")
            self.assertIn(cell, self.words())

    def test_a_simulated_first_launch_counts_like_any_other(self):
        with MadeProfile(self.profile) as made:
            shape = made.launched("k()", [6000] + [1000] * 4)
            made.sample(shape, "simulated", 0, 1, dram_read_bytes=600, dram_write_bytes=0)
            made.sample(shape, "simulated", 1, 4, dram_read_bytes=100, dram_write_bytes=0)
        self.assertEqual(values(self.only())["dram_read_bytes"], 200)
        self.assertAlmostEqual(values(self.only())["dram_bytes_per_second"], 1e8)

    def test_measured_leads_and_simulated_is_kept(self):
        with MadeProfile(self.profile) as made:
            shape = made.launched("k()", [1000] * 2)
            made.sample(shape, "measured", clean=False, dram_read_bytes="not-selected")
            made.sample(
                shape, "measured", 0, dram_read_bytes=70, global_load_sectors="needs-second-pass"
            )
            made.sample(shape, "simulated", dram_read_bytes=64, global_load_sectors=2)
        report = self.report()
        metrics = report["kernels"][0]["metrics"]
        simulated = {"value": 64, "source": "simulated"}
        self.assertEqual(
            metrics["dram_read_bytes"], {"value": 70, "source": "measured", "simulated": simulated}
        )
        self.assertEqual(metrics["global_load_sectors"], {"value": 2, "source": "simulated"})
        self.assertNotIn("not-selected", causes(report))
        self.assertNotIn("note:", self.table())

    def test_an_estimate_above_the_peak_is_put_down_to_the_cache(self):
        with MadeProfile(self.profile) as made:
            made.sample(made.launched("k()", [1000]), "simulated", dram_read_bytes=4 * MIB)
        for key in ("dram_bytes_per_second", "dram_percent_of_peak"):
            self.assertEqual(
                self.only()["metrics"][key], {"value": None, "missing": "served-by-cache"}
            )
        self.assertIn("~from cache", self.table())
        self.assertNotIn("TB/s", self.table())

    def test_no_peak_means_no_percentage(self):
        with MadeProfile(self.profile, device={"peak_bytes_per_second": None}) as made:
            made.sample(made.launched("k()", [1000]), "measured")
        self.assertEqual(self.only()["metrics"]["dram_percent_of_peak"]["missing"], "peak-unknown")

    def test_models_of_gpu_never_share_an_entry(self):
        with MadeProfile(self.profile) as made:
            kernel = made.kernel("k()")
            made.launches(made.shape(kernel), [100])
            made.add_process({"name": "Another", "uuid": "GPU-1"})
            made.launches(made.shape(kernel), [900])
        kernels = self.report()["kernels"]
        self.assertEqual([values(kernel)["duration_ns"] for kernel in kernels], [900, 100])

    def test_the_simulated_device_has_bytes_and_no_times(self):
        with MadeProfile(self.profile, process={"simulated": 1}) as made:
            shape = made.shape(made.kernel("k()"))
            made.launches(shape, [None], timing=UNTIMED)
            made.sample(shape, "simulated", 0)
        for key in ("duration_ns", "dram_bytes_per_second", "dram_percent_of_peak"):
            self.assertEqual(self.only()["metrics"][key]["missing"], "simulated-device")
        self.assertIn("on the simulated device (sm_90)", self.words())
        self.assertIn("DRAM per launch k 1 32 100% none ~none ~1.95 KiB", self.words())

    def test_every_missing_figure_is_explained(self):
        with MadeProfile(self.profile) as made:
            made.kernel("never()")
            made.launched("unsampled()", [5])
            made.launched("unread()", [5], registers="code-not-seen", stack_bytes="from-the-future")
            made.sample(
                made.launched("graphed()", [5]), "measured", clean=False, dram_read_bytes="in-graph"
            )
        report = self.report()
        named = {f.get("missing") for k in report["kernels"] for f in k["metrics"].values()}
        self.assertEqual(sorted(named - {None}), sorted(causes(report)))
        self.assertLessEqual(
            {"not-launched", "no-sample", "code-not-seen", "unknown-to-reader", "in-graph"}, named
        )
        self.assertIn("This concerns graphed.", self.words())

    def test_device_wide_readings_keep_their_meaning(self):
        with MadeProfile(self.profile) as made:
            for percent in (20, 60):
                made.insert("device_activity", device_id=1, kind=1, time_ns=0, percent=percent)
        self.assertEqual(
            self.report()["device_activity"],
            {"dram_percent_of_time_busy": {"readings": 2, "mean": 40, "most": 60}},
        )
        self.assertIn(
            "whole GPU: DRAM was busy 40% of the time, which is not its share", self.words()
        )


def global_access(kind, sectors, stride_bytes):
    counts = {"requests": 100, "sectors": 100 * sectors, "ideal_sectors": 400}
    return {"kind": kind, "file": "k.cu", "line": 3, "stride_bytes": stride_bytes, **counts}


def shared(direction, wavefronts, conflicts):
    return {
        f"shared_{direction}_wavefronts": wavefronts,
        f"shared_{direction}_conflicts": conflicts,
    }


class Findings(ReportCase):
    def findings(self, source="simulated", code=None, shape=None, launches=None, **sample):
        """What a kernel gets that is clean but for the arguments, as "kind: evidence advice"."""
        self.profile.unlink(missing_ok=True)
        with MadeProfile(self.profile) as made:
            shape = made.shape(made.kernel("k()", **(code or {})), **(shape or {}))
            made.launches(shape, **(launches or {"durations": [10**6]}))
            if source:
                made.sample(shape, source, **sample)
        found = self.only()["findings"]
        return "\n".join(f"{one['kind']}: {one['evidence']} {one['advice']}" for one in found)

    def test_a_clean_kernel_gets_none(self):
        sites = [shared_load(1, 1), global_access("global_load", 4, 4)]
        self.assertEqual(self.findings(sites=sites, **shared("load", 1000, 0)), "")

    def test_arbitration_noise_is_no_conflict(self):
        self.assertEqual(self.findings("measured", **shared("store", 1260, 260)), "")
        self.assertIn(" few ", self.words())
        self.assertRegex(self.findings(**shared("store", 1260, 260)), "^store-conflicts")
        self.assertRegex(
            self.findings("measured", **shared("store", 2000, 1000)),
            "^store-conflicts: shared stores take 2x .* `warpstat run --counters both`",
        )

    def test_conflicts_in_a_sliver_of_the_traffic_are_let_be(self):
        self.assertEqual(self.findings(**shared("store", 64, 32), **shared("load", 10_000, 0)), "")

    def test_atomics_and_copies_conflict_too(self):
        for kind, plural in [("atomic", "atomics"), ("copy", "copies")]:
            site = shared_load(1, 8, kind=f"shared_{kind}")
            self.assertRegex(
                self.findings(sites=[site]), f"^{kind}-conflicts: this {kind} has an 8-way"
            )
            self.assertIn(f"~8-way {plural}", self.words())
            self.assertEqual(self.findings(sites=[site], **shared("load", 10**6, 0)), "")
            self.assertIn("~few", self.words())
            self.assertIn("3-way", self.findings(sites=[shared_load(1, 3, kind=f"shared_{kind}")]))

    def test_conflicts_count_together_across_kinds_of_access(self):
        found = self.findings(**shared("load", 1000, 150), **shared("store", 1000, 140))
        self.assertRegex(found, "^load-conflicts")

    def test_conflict_advice_follows_the_access(self):
        for site, advice in [
            (shared_load(1, 2, stride_bytes=8), "2-way bank conflict .* an array for each field"),
            (shared_load(1, 8, width_bytes=16), "Untested: .* the array's widest access"),
            (shared_load(1, 8, instruction="ldmatrix.x4"), "Untested: .* pad each row by 16 bytes"),
        ]:
            self.assertRegex(self.findings(sites=[site], **shared("load", 2000, 1000)), advice)

    def test_uncoalesced_but_not_merely_misaligned(self):
        def with_store(sectors, stride_bytes):
            site = global_access("global_store", sectors, stride_bytes)
            return self.findings(sites=[site], global_store_sectors=100 * sectors)

        self.assertEqual(with_store(5, 4), "")
        self.assertRegex(with_store(12, 12), "12 sectors per request, not 4 .* each field")
        self.assertRegex(with_store(32, 4096), r"^uncoalesced-stores.*\(stride 4,096 B\)")

    def test_spills_name_their_limit(self):
        site = {"kind": "spill_load", "bytes": 8, "in_loop": 0}
        spills = {"spill_store_bytes": 8, "sites": [site]}
        bounded = {"registers": 64, "register_cap": 64, "max_block_threads": 1024}
        self.assertRegex(
            self.findings(code={**spills, **bounded}),
            r"outside any loop; it is capped at 64 .* try __launch_bounds__\(256\)",
        )
        self.assertIn("Compile with -lineinfo", self.table())
        self.assertIn("all 255 registers", self.findings(code={**spills, "registers": 255}))
        self.assertRegex(
            self.findings(code={"callee_spill_store_bytes": 16}),
            "If they are direct calls .* __forceinline__. It cannot help virtual",
        )
        self.assertIn("0+16 B/thr", self.table())
        self.assertIn("may spill", self.findings(code={"spill_store_bytes": (8, "at_most")}))

    def test_local_arrays_are_not_spills(self):
        array = {"stack_bytes": 256, "local_array_bytes": 256}
        self.assertRegex(self.findings(None, array), "^local-array: keeps 256 B")
        self.assertRegex(self.findings("measured", array, local_load_requests=9), "9 local loads")
        self.assertEqual(self.findings("measured", array), "")
        self.assertEqual(self.findings(None, {"stack_bytes": 32, "local_array_bytes": 32}), "")

    def test_call_arguments_are_not_taken_for_arrays(self):
        frame = {"stack_bytes": 88, "local_array_bytes": 64}
        calls = {**frame, "callee_spill_store_bytes": 24}
        self.assertNotIn("local-array", self.findings(code=calls, local_store_requests=15))
        written = {**frame, "sites": [{"kind": "local_store", "bytes": 8, "in_loop": 0}]}
        for code in (calls, written):
            self.assertRegex(self.findings(None, code), "or call arguments .* If an array")

    def test_a_library_call_is_not_assumed_to_be_strided(self):
        site = {**global_access("global_store", 32, 4096), "file": "/usr/include/cub/block/a.cuh"}
        with MadeProfile(self.profile) as made:
            shape = made.launched("at::native::k()", [10**6])
            made.sample(shape, "simulated", sites=[site], global_store_sectors=3200)
        (found,) = self.only()["findings"]
        self.assertIn("library's kernel: if the call has strided data", found["advice"])

    def test_near_the_peak_needs_more_bytes_than_the_cache_holds(self):
        self.assertRegex(
            self.findings(dram_read_bytes=1.8e9), "^near-dram-peak: .* 90% of its peak"
        )
        self.assertEqual(self.findings(dram_read_bytes=1.5e9), "")
        short = {"launches": {"durations": [10_000]}, "dram_read_bytes": 1.8e7}
        self.assertEqual(self.findings(**short), "")
        self.assertRegex(self.findings("measured", **short), "^near-dram-peak")

    def test_low_occupancy_needs_blocks_to_spare(self):
        low = {"occupancy": 0.125, "occupancy_limiter": "registers"}
        self.assertIn("limited by 32 registers", self.findings(shape=low))
        self.assertEqual(self.findings(shape={**low, "grid": (100, 1, 1)}), "")

    def test_short_launches_outside_graphs(self):
        many = {"durations": [2000] * 100}
        self.assertRegex(self.findings(launches=many), "^short-launches: 100 launches of 2.00 us")
        self.assertEqual(self.findings(launches={**many, "in_graph": 1}), "")

    def test_a_fault_is_told_once_for_all_shapes(self):
        with MadeProfile(self.profile) as made:
            kernel = made.kernel("k()", spill_store_bytes=8)
            for blocks in (1, 2):
                made.launches(made.shape(kernel, grid=(blocks, 1, 1)), [9000])
        self.assertEqual(self.table().count("spills 8 B per thread"), 1)


class Jobs(ReportCase):
    def make_ranks(self, ranks):
        self.profile = self.dir / "job"
        self.profile.mkdir()
        for rank in ranks:
            process = {"rank": rank, "world_size": 8, "host": f"node{rank}"}
            path = self.profile / f"{rank}.db"
            with MadeProfile(path, {"key": "job"}, process, {"uuid": f"GPU-{rank}"}) as made:
                made.launched("k()", [8000 if rank == 2 else 1000] * 10)
                made.note("counters-restricted")

    def test_a_directory_of_ranks_with_one_missing(self):
        self.make_ranks([0, 1, 2, 3, 4, 6, 7])
        words = self.words()
        self.assertIn("70 launches, 140 us on 7 x Made-up GPU (sm_90), 7 of 8 ranks", words)
        self.assertIn(
            "slowest is rank 2 on node2, with 80.0 us of kernels; the mean is 20.0 us", words
        )
        self.assertIn("2 (+300%)", words)
        self.assertIn("Missing: 5.", words)
        self.assertEqual(words.count("Hardware counters are closed"), 1)
        report = self.report(*sorted(self.profile.iterdir()))
        self.assertEqual(report, self.report())
        self.assertEqual(report["missing"][0]["processes"], 7)
        (kernel,) = report["kernels"]
        self.assertEqual(kernel["slowest_rank"], 2)
        self.assertEqual([rank["median_ns"] for rank in kernel["ranks"]][1:4], [1000, 8000, 1000])

    def test_missing_ranks_are_listed_as_spans(self):
        self.make_ranks([3, 5])
        self.assertIn("Missing: 0-2, 4, 6-7.", self.words())

    def test_level_ranks_have_no_slowest(self):
        self.make_ranks([0, 1])
        self.assertIn("ranks: level, with 10.0 us to 10.0 us of kernels each", self.words())
        self.assertNotIn("slowest", self.words())

    def test_a_whole_job_has_no_such_note(self):
        self.make_ranks(range(8))
        self.assertIn(", 8 ranks", self.words())
        self.assertNotIn("ranks-missing", causes(self.report()))

    def test_losses_are_counted(self):
        with MadeProfile(self.profile, process={"dropped_records": 5}) as made:
            made.add_process(complete=0, dropped_records=7, untimed_records=3)
        report = self.report()
        self.assertEqual(causes(report), ["incomplete", "records-dropped", "records-untimed"])
        self.assertEqual((report["dropped_records"], report["untimed_records"]), (12, 3))
        for part in [", incomplete", "1 of 2 did not finish: process 102 on node", "dropped: 12."]:
            self.assertIn(part, self.words())

    def test_ranges_group_and_filter(self):
        with MadeProfile(self.profile) as made:
            shape = made.launched("k()", [1000])
            made.launches(
                shape, [2000] * 2, range_id=made.insert("nvtx_range", path="step/forward")
            )
            made.launches(shape, [5000] * 3, range_id=made.insert("nvtx_range", path="step/back"))
            made.launched("outside()", [0])
        self.assertIn("step/back 3 15.0 us 75% step/forward 2 4.00 us 20%", self.words())

        def rows(*options):
            kernels = self.report(self.profile, *options)["kernels"]
            return [(k.get("range"), k["launches"], values(k)["duration_ns"]) for k in kernels]

        self.assertEqual(rows("--range", "forward"), [(None, 2, 2000)])
        self.assertEqual(rows("--range", "^step"), [(None, 5, 5000)])
        self.assertEqual(
            rows("--by-range", "--kernel", "^k"),
            [("step/back", 3, 5000), ("step/forward", 2, 2000), (None, 1, 1000)],
        )


class Damage(ReportCase):
    def test_a_row_that_refers_to_nothing_is_refused(self):
        for table, column in [
            ("launch", "shape_id"),
            ("shape", "kernel_id"),
            ("sample", "shape_id"),
        ]:
            self.profile.unlink(missing_ok=True)
            with MadeProfile(self.profile) as made:
                made.sample(made.launched("k()", [1]), "measured")
                made.db.execute(f"UPDATE {table} SET {column} = 99")
            done = self.warpstat("report", self.profile, status=2)
            self.assertIn(f"damaged: a row of '{table}' refers to nothing", done.stderr)

    def test_absurd_values_in_any_column_crash_no_format(self):
        make_sketch(self.profile)
        original = self.profile.read_bytes()
        for value in [
            "NULL",
            "0",
            "-1",
            "9223372036854775807",
            "-9223372036854775808",
            "9e999",
            "'x'",
        ]:
            self.profile.write_bytes(original)
            overwrite_columns(self.profile, value)
            for name in ["table", "json", "csv", "html", "trace"]:
                self.warpstat("report", self.profile, "--detail", "--format", name)
