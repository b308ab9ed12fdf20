"""Profiles with made-up rows, for testing what reads them. No figure here came from a GPU."""

import contextlib
import json
import sqlite3
import unittest

from harness import ROOT

STARTED_NS = 1_700_000_000 * 10**9
TRACED, UNDER_COUNTERS, UNTIMED = range(3)
MIB = 1 << 20

CLEAN_CODE = {
    "registers": 32,
    "stack_bytes": 0,
    "shared_bytes": 0,
    "spill_store_bytes": 0,
    "spill_load_bytes": 0,
    "register_cap": 255,
    "max_block_threads": 1024,
}
CLEAN_TRAFFIC = {
    "local_load_requests": 0,
    "local_store_requests": 0,
    "shared_load_wavefronts": 0,
    "shared_store_wavefronts": 0,
    "shared_load_conflicts": 0,
    "shared_store_conflicts": 0,
    "dram_read_bytes": 1000,
    "dram_write_bytes": 1000,
}


def validate(report, command="report"):
    """Checks a JSON report against the published schema, and returns it."""
    try:
        import jsonschema
    except ImportError:
        raise unittest.SkipTest("scripts/setup has not installed jsonschema") from None
    schema = json.loads((ROOT / f"schemas/tables/{command}.schema.json").read_text())
    jsonschema.Draft202012Validator(schema).validate(report)
    return report


class MadeProfile:
    """Use it in a `with` statement. It starts with one run, one process and one device."""

    def __init__(self, path, run=None, process=None, device=None):
        self.path = path
        self.db = sqlite3.connect(path)
        self.db.executescript(
            "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;"
            "PRAGMA application_id = 0x57535441; PRAGMA user_version = 2;"
            + (ROOT / "schemas/tables/schema.sql").read_text()
        )
        self.clock_ns = 0
        self.processes = 0
        self.add_run(**(run or {}))
        self.add_process(device, **(process or {}))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with contextlib.closing(self.db):
            self.db.commit()

    def insert(self, table, **row):
        """Bytes are stored as text, so that they can be malformed."""
        marks = ["CAST(? AS TEXT)" if isinstance(value, bytes) else "?" for value in row.values()]
        sql = f"INSERT INTO {table} ({', '.join(row)}) VALUES ({', '.join(marks)})"
        return self.db.execute(sql, list(row.values())).lastrowid

    def add_run(self, **row):
        key = f"{self.path.name}-{self.processes}"
        self.run = self.insert("run", **{"key": key, "command": "./app", "exit_code": 0, **row})

    def add_process(self, device=None, **row):
        self.processes += 1
        usual = {
            "key": f"{self.path.name}-{self.processes}",
            "run_id": self.run,
            "host": "node",
            "pid": 100 + self.processes,
            "started_ns": STARTED_NS,
            "complete": 1,
            "simulated": 0,
            "dropped_records": 0,
            "untimed_records": 0,
        }
        self.process = self.insert("process", **{**usual, **row})
        usual_device = {
            "process_id": self.process,
            "ordinal": 0,
            "name": "Made-up GPU",
            "uuid": "GPU-0",
            "arch": "sm_90",
            "sm_count": 100,
            "l2_bytes": 32 * MIB,
            "peak_bytes_per_second": 2 * 10**12,
        }
        self.device = self.insert("device", **{**usual_device, **(device or {})})

    def figures(self, table, owner, source, figures):
        """A figure is a number, a pair of number and bound, or the id of a cause."""
        for metric, figure in figures.items():
            if isinstance(figure, str):
                self.insert(table, **owner, metric=metric, cause=figure)
            else:
                value, bound = figure if isinstance(figure, tuple) else (figure, None)
                self.insert(table, **owner, metric=metric, value=value, source=source, bound=bound)

    def kernel(self, name, sites=(), code_hash=1, arch="sm_90", module=None, **figures):
        kernel = self.insert(
            "kernel",
            mangled_name=name,
            name=name,
            arch=arch,
            code_hash=code_hash,
            module=module,
            ambiguous=0,
        )
        self.figures("kernel_figure", {"kernel_id": kernel}, "compiled", {**CLEAN_CODE, **figures})
        for site in sites:
            self.insert("site", kernel_id=kernel, **site)
        return kernel

    def shape(self, kernel, grid=(1024, 1, 1), block=(256, 1, 1), occupancy=1.0, **row):
        sizes = dict(
            zip(["grid_x", "grid_y", "grid_z", "block_x", "block_y", "block_z"], grid + block)
        )
        row = {"dynamic_shared_bytes": 0, "occupancy": occupancy, **sizes, **row}
        return self.insert("shape", kernel_id=kernel, device_id=self.device, **row)

    def launches(self, shape, durations, timing=TRACED, stream=7, in_graph=0, range_id=None):
        """One after another, a microsecond apart."""
        rows = []
        for duration in durations:
            rows.append((shape, self.clock_ns, duration, timing, stream, in_graph, range_id))
            self.clock_ns += (duration or 0) + 1000
        self.db.executemany("INSERT INTO launch VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)", rows)

    def launched(self, name, durations, **figures):
        """A kernel with one shape, which it returns."""
        shape = self.shape(self.kernel(name, **figures))
        self.launches(shape, durations)
        return shape

    def sample(self, shape, source, ordinal=1, weight=1, sites=(), clean=True, **figures):
        sample = self.insert(
            "sample", shape_id=shape, source=source, ordinal=ordinal, weight=weight
        )
        figures = {**(CLEAN_TRAFFIC if clean else {}), **figures}
        self.figures("sample_figure", {"sample_id": sample}, source, figures)
        for site in sites:
            self.insert("site", sample_id=sample, **site)

    def note(self, cause, **row):
        self.insert("note", run_id=self.run, process_id=self.process, cause=cause, **row)


def overwrite_columns(path, value):
    """Puts one SQL value into every column of a profile that takes it, but for the keys."""
    with contextlib.closing(sqlite3.connect(path)) as db:
        columns = db.execute(
            "SELECT tables.name, columns.name FROM sqlite_master AS tables,"
            " pragma_table_info(tables.name) AS columns WHERE tables.type = 'table' AND NOT pk"
            " AND columns.name NOT GLOB '*_id' AND columns.name NOT IN ('kind', 'source', 'timing')"
        )
        for table, column in columns.fetchall():
            db.execute(f"UPDATE OR IGNORE {table} SET {column} = {value}")
        db.commit()


def shared_load(line, ways, file="transpose.cu", requests=1000, stride_bytes=128, **row):
    return {
        "kind": "shared_load",
        "file": file,
        "line": line,
        "instruction": "ld.shared.f32",
        "width_bytes": 4,
        "requests": requests,
        "wavefronts": requests * ways,
        "conflicts": requests * (ways - 1),
        "stride_bytes": stride_bytes,
        **row,
    }


def make_sketch(path):
    """Three kernels on a GPU whose counters are closed: a conflict, a spill and a clean one."""
    with MadeProfile(path, device={"peak_bytes_per_second": 3352 * 10**9}) as made:
        whole = {"dram_read_bytes": (256 * MIB, "estimate"), "dram_write_bytes": 256 * MIB}
        init = made.launched("init(float*)", [5_000_000] * 4, registers=10)
        made.sample(init, "simulated", dram_read_bytes=0, dram_write_bytes=13_500_000_000)
        transpose = made.launched(
            "void transpose<float, 32>(float const*, float*)", [1_420_000] * 1000, registers=18
        )
        made.sample(
            transpose,
            "simulated",
            sites=[shared_load(20, 32)],
            shared_load_wavefronts=32_000,
            shared_load_conflicts=31_000,
            shared_store_wavefronts=1000,
            **whole,
        )
        spill = {
            "kind": "spill_store",
            "file": "stencil.cu",
            "line": 41,
            "bytes": 360,
            "in_loop": 1,
        }
        stencil = made.launched(
            "stencil(float const*, float*)",
            [2_400_000] * 200,
            sites=[spill],
            spill_store_bytes=360,
            spill_load_bytes=360,
            stack_bytes=360,
            register_cap=32,
        )
        made.sample(stencil, "simulated", dram_read_bytes=1320e6, dram_write_bytes=1320e6)
        for shape in (init, transpose, stencil):
            made.sample(shape, "measured", clean=False, shared_load_conflicts="counters-restricted")
        made.note(
            "counters-restricted", detail="It failed.", call="cuptiRangeProfilerEnable", code=35
        )
