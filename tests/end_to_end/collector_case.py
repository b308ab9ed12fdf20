"""What the collector's suites share: a scripted Driver API program, run on the test double."""

import functools
from typing import NamedTuple

import harness

SOURCES = harness.PROGRAMS / "collector"
TRACED, UNDER_COUNTERS, UNTIMED = 0, 1, 2


@functools.cache
def script(*flags):
    include = harness.TOOLKIT / "include"
    return harness.cc(
        SOURCES / "script.c",
        f"-I{include}",
        harness.DOUBLE / "libcuda.so.1",
        "-ldl",
        *flags,
    )


@functools.cache
def kernels(stride=32):
    flags = ("-fatbin", "-arch=sm_90", f"-DSTRIDE={stride}")
    return harness.nvcc(SOURCES / "kernels.cu", *flags, suffix=".fatbin")


def words(text):
    """The script's arguments. WIDE and NARROW stand for the kernels with strides of 32 and 2."""
    strides = {"WIDE": 32, "NARROW": 2}
    return [kernels(strides[word]) if word in strides else word for word in text.split()]


class Counted(NamedTuple):
    kernel: str
    ordinal: int
    value_or_cause: float | str


class Case(harness.Case):
    def play(self, text, *behaviours, begin="context 0 module WIDE", flags=(), **options):
        """Runs script.c under the launcher, into a fresh profile and a fresh journal."""
        self.profile.unlink(missing_ok=True)
        (self.dir / "journal").unlink(missing_ok=True)
        behaviours = (*behaviours, "quick-host", f"journal={self.dir / 'journal'}")
        command = (script(), *words(f"{begin} {text}"))
        return self.on_double(*command, behaviours=behaviours, flags=flags, **options)

    def trace(self, text, *behaviours, flags=(), **options):
        return self.play(text, *behaviours, flags=("--counters", "off", *flags), **options)

    def journal(self):
        """(pid, event) for each line."""
        lines = (self.dir / "journal").read_text().splitlines()
        return [(pid, event) for pid, _, event in (line.split(" ", 2) for line in lines)]

    def timings(self):
        """How many launches have each kind of time."""
        return dict(self.query("SELECT timing, count(*) FROM launch GROUP BY 1"))

    def launches_by(self, column):
        return dict(self.query(f"SELECT {column}, count(*) FROM launches GROUP BY 1"))

    def notes(self):
        return [row[0] for row in self.query("SELECT cause FROM note ORDER BY cause")]

    def losses(self):
        return self.query("SELECT dropped_records, untimed_records FROM process")[0]

    def counters(self, metric="shared_load_conflicts"):
        rows = self.query(
            """SELECT kernel.name, ordinal, coalesce(value, cause) FROM sample
               JOIN sample_figure ON sample_id = sample.id AND metric = ?
               JOIN shape ON shape.id = shape_id JOIN kernel ON kernel.id = kernel_id
               WHERE sample.source = 'measured' ORDER BY 1, 2, 3""",
            metric,
        )
        return [Counted(*row) for row in rows]
