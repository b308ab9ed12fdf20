"""What the end-to-end tests share: paths, a compiler with a cache, and ways to run warpstat."""

import contextlib
import hashlib
import json
import os
import shutil
import sqlite3
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("WARPSTAT_BUILD", ROOT / "build"))
WARPSTAT = BUILD / "bin/warpstat"
LIBRARIES = BUILD / "lib/warpstat"
DOUBLE = BUILD / "double"
PROGRAMS = ROOT / "tests/programs"
HARDWARE = ROOT / "tests/hardware"
VENDOR = ROOT / ".deps/vendor"
COMPILED = ROOT / ".deps/compiled"
NVCC = Path(shutil.which("nvcc") or "/usr/local/cuda/bin/nvcc")
TOOLKIT = NVCC.parent.parent

# The simulated device then runs PTX as it is written.
NO_COMPILER = {"WARPSTAT_CUDA_TOOLS": "/nonexistent"}

# Only a hang should reach this, however busy the machine is.
PATIENCE_SECONDS = 600

# A test sets these itself. The caller's terminal, job or choice of GPUs must not reach it.
AMBIENT = ("NO_COLOR", "RANK", "LOCAL_RANK", "WORLD_SIZE", "CUDA_VISIBLE_DEVICES")
for variable in list(os.environ):
    if variable in AMBIENT or variable.startswith(("SLURM_", "OMPI_COMM_", "PMI_", "PMIX_")):
        del os.environ[variable]
# Or the length of a path would decide where a message wraps.
os.environ["COLUMNS"] = "10000"


def vendor(pattern):
    """The first file under .deps/vendor that matches; skips the test where there is none."""
    found = sorted(VENDOR.glob(pattern))
    if not found:
        raise unittest.SkipTest(f"scripts/setup has not installed {pattern}")
    return found[0]


def build(compiler, source, *flags, suffix=""):
    """Compiles once for each content of the source and the headers beside it, and set of flags."""
    source = Path(source)
    words = [str(flag) for flag in flags]
    digest = hashlib.sha256(repr((str(compiler), str(source), words)).encode())
    headers = [*source.parent.glob("*.h"), *source.parent.glob("*.cuh"), HARDWARE / "host.cuh"]
    for path in [source, *sorted(headers)]:
        digest.update(path.read_bytes())
    output = COMPILED / digest.hexdigest()[:20] / (source.stem + suffix)
    if not output.exists():
        output.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=output.parent) as scratch:
            fresh = Path(scratch) / output.name
            done = subprocess.run(
                [compiler, source, "-o", fresh, *words], capture_output=True, text=True
            )
            if done.returncode != 0:
                raise AssertionError(f"cannot compile {source}:\n{done.stderr}")
            fresh.rename(output)
    return output


def nvcc(source, *flags, suffix=""):
    return build(NVCC, source, *flags, suffix=suffix)


def nvcc_for_double(source, *flags):
    return nvcc(source, "-arch=sm_90", "-cudart", "shared", *flags)


def cc(source, *flags, suffix=""):
    return build(os.environ.get("CC", "cc"), source, "-O1", "-pthread", *flags, suffix=suffix)


def double_environment(*behaviours):
    """Time limits are out of reach, so that no result depends on how busy the machine is."""
    return {
        "LD_LIBRARY_PATH": str(DOUBLE),
        "WARPSTAT_DOUBLE": ",".join(behaviours),
        "WARPSTAT_BUDGET_MS": str(PATIENCE_SECONDS * 1000),
        "WARPSTAT_DEADLINE_MS": str(PATIENCE_SECONDS * 1000),
    }


def values(kernel):
    """A kernel's metrics as a plain mapping from key to value."""
    return {key: figure["value"] for key, figure in kernel["metrics"].items()}


def causes(report):
    return [entry["cause"] for entry in report["missing"]]


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        if time.monotonic() > deadline:
            raise AssertionError("the condition never came true")
        time.sleep(0.01)


class Case(unittest.TestCase):
    """A test with an empty working directory of its own."""

    def setUp(self):
        self.dir = Path(tempfile.mkdtemp(prefix="warpstat-test-"))
        self.addCleanup(shutil.rmtree, self.dir, ignore_errors=True)
        self.profile = self.dir / "profile.db"

    def execute(self, *command, env=None, status=0, **options):
        """Runs a command to its end, and checks its exit status unless that is None."""
        options.setdefault("cwd", self.dir)
        if "input" not in options:
            options.setdefault("stdin", subprocess.DEVNULL)
        done = subprocess.run(
            [word if isinstance(word, bytes) else str(word) for word in command],
            env={**os.environ, **(env or {})},
            capture_output=True,
            encoding="utf-8",
            errors="surrogateescape",
            timeout=PATIENCE_SECONDS,
            **options,
        )
        if status is not None:
            self.assertEqual(done.returncode, status, done.stdout + done.stderr)
        return done

    def warpstat(self, *arguments, **options):
        return self.execute(WARPSTAT, *arguments, **options)

    def record(self, *command, flags=(), **options):
        return self.warpstat("run", "-o", self.profile, *flags, "--", *command, **options)

    def simulate(self, *command, flags=(), env=None, **options):
        """The loader need not know where the toolkit's runtime is."""
        env = {"LD_LIBRARY_PATH": str(TOOLKIT / "lib64"), **(env or {})}
        return self.record(*command, flags=("--simulate", *flags), env=env, **options)

    def on_double(self, *command, behaviours=(), flags=(), env=None, **options):
        return self.record(
            *command,
            flags=("--cupti", DOUBLE / "libcupti.so.13", *flags),
            env={**double_environment(*behaviours), **(env or {})},
            **options,
        )

    def report(self, *arguments):
        """The JSON report of this test's profile, or of the files given."""
        done = self.warpstat("report", *(arguments or [self.profile]), "--format", "json")
        return json.loads(done.stdout)

    def kernel(self, report, name):
        """The one entry whose name contains `name`."""
        found = [kernel for kernel in report["kernels"] if name in kernel["name"]]
        self.assertEqual(len(found), 1, [kernel["name"] for kernel in report["kernels"]])
        return found[0]

    def query(self, sql, *parameters, profile=None):
        uri = (profile or self.profile).as_uri() + "?immutable=1"
        with contextlib.closing(sqlite3.connect(uri, uri=True)) as database:
            return database.execute(sql, parameters).fetchall()
