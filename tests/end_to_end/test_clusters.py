"""Jobs of several ranks, started by real Open MPI and by a stand-in for srun."""

import os
import shutil
import socket
import sys

import harness
from actors import PROCESSES, TRACING, ActorCase, actor, launches

# Rank N launches N + 1 kernels.
BY_RANK = ["sh", "-c", '"$0" launch $((${OMPI_COMM_WORLD_RANK:-$SLURM_PROCID} + 1))']

# In place of ssh: the same machine, but a bare environment and a /tmp of its own.
REMOTE_SHELL = """#!/bin/sh
mkdir -p "$PWD/$1"; host=$1; shift
exec env -i PATH="$PATH" HOME="$PWD" TMPDIR="$PWD/$host" sh -c "$*"
"""

SRUN = """#!/bin/sh
export SLURM_STEP_ID=0
for rank in $(seq 0 $((SLURM_NTASKS - 1))); do SLURM_PROCID=$rank SLURM_LOCALID=$rank "$@" & done
wait
"""


class JobCase(ActorCase):
    def by_rank(self):
        return [*BY_RANK, *actor("")]

    def ranks(self, profile=None):
        return self.query("SELECT rank, count(*) FROM launches GROUP BY rank", profile=profile)

    def script(self, name, text):
        (self.dir / name).write_text(text)
        (self.dir / name).chmod(0o755)
        return self.dir / name


class OpenMpi(JobCase):
    def setUp(self):
        super().setUp()
        if not shutil.which("mpirun"):
            self.skipTest("Open MPI is not installed")
        self.mpirun = ["mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none"]
        # Release 5 refuses to be confined to the loopback interface.
        if " 4." in self.execute("mpirun", "--version").stdout:
            self.mpirun += ["--mca", "oob_tcp_if_include", "lo", "--mca", "rtc", "^hwloc"]
        self.env = {**TRACING, "TMPDIR": str(self.dir / "session")}
        (self.dir / "session").mkdir()

    def test_the_launcher_around_mpirun(self):
        self.record(*self.mpirun, "-n", "3", *self.by_rank(), env=self.env)
        self.assertEqual(self.ranks(), [(0, 1), (1, 2), (2, 3)])

    def test_remote_ranks_with_a_bare_environment(self):
        remote = [*self.mpirun, "--mca", "plm_rsh_agent", self.script("remote", REMOTE_SHELL)]
        remote += ["--host", "127.0.0.2:2", "-n", "2", "-x", "LD_LIBRARY_PATH"]
        self.execute(*remote, "printenv", "WARPSTAT_CUPTI", env=self.env, status=1)
        flags = ["--cupti", TRACING["WARPSTAT_CUPTI"], "--counters", "off"]
        for mode in (flags, ["--simulate"]):
            self.record(*remote, *self.by_rank(), flags=mode, env=self.env)
            self.assertEqual(self.ranks(), [(0, 1), (1, 2)])

    def test_a_launcher_in_each_rank_with_one_output_and_no_locks(self):
        without_locks = harness.cc(PROCESSES / "without_locks.c")
        locking = "import sqlite3; sqlite3.connect('locked').execute('CREATE TABLE t (x)')"
        self.assertIn(
            "sqlite3.OperationalError",
            self.execute(without_locks, sys.executable, "-c", locking, status=1).stderr,
        )
        run = [without_locks, harness.WARPSTAT, "run", "-o", self.profile]
        done = self.execute(*self.mpirun, "-n", "4", *run, *self.by_rank(), env=self.env)
        self.assertEqual(self.ranks(), [(0, 1), (1, 2), (2, 3), (3, 4)])
        self.assertEqual(self.query("SELECT count(*) FROM run"), [(1,)])
        self.assertFalse((self.dir / "profile.db.d").exists())
        self.assertRegex(done.stderr, "10 launches")


class Slurm(JobCase):
    def rank(self, rank, *flags, size=3, step=0, steps=None):
        env = {
            "SLURM_JOB_ID": 77,
            "SLURM_STEP_ID": step,
            "SLURM_PROCID": rank,
            "SLURM_NTASKS": size,
        }
        env = {**TRACING, **{name: str(value) for name, value in env.items()}}
        return self.warpstat("run", *flags, *(actor(steps) if steps else self.by_rank()), env=env)

    def test_names_expand(self):
        for rank in range(3):
            self.rank(rank, "-o", "%j-%h-%r-100%%.db")
        host = socket.gethostname()
        self.assertEqual(self.files(), [f"77-{host}-{rank}-100%.db" for rank in range(3)])
        self.assertEqual(launches(self.report(self.dir)), 6)
        self.warpstat("merge", "-o", self.profile, *self.files())
        self.assertEqual(self.ranks(), [(0, 1), (1, 2), (2, 3)])
        self.assertEqual(self.query("SELECT count(*) FROM run"), [(1,)])

    def test_merge_without_the_outputs_name_spares_the_first_rank(self):
        for rank in range(3):
            self.rank(rank, "-o", "rank-%r.db")
        ranks = self.files()
        self.assertIn("holds rank 0", self.warpstat("merge", "-o", *ranks, status=2).stderr)
        self.assertEqual(self.files(), ranks)
        self.assertEqual(self.ranks(self.dir / ranks[0]), [(0, 1)])
        for _ in range(2):
            self.warpstat("merge", "-o", self.profile, *ranks)
        self.assertEqual(self.ranks(), [(0, 1), (1, 2), (2, 3)])

    def test_a_missing_rank_is_named_and_a_late_one_joins(self):
        for rank in range(7):
            self.rank(rank, "-o", self.profile, size=8)
        self.assertIn("7 of 8 ranks", self.warpstat("report").stdout)
        self.rank(7, "-o", self.profile, size=8)
        self.assertEqual(len(self.ranks()), 8)
        self.assertEqual(self.files(), ["profile.db"])

    def test_a_second_start_does_not_mix_with_an_unfinished_first(self):
        for rank in (0, 1):
            self.rank(rank, "-o", self.profile, steps="launch 50")
        for rank in (0, 1, 2):
            self.rank(rank, "-o", self.profile, step=1)
        self.assertEqual(self.ranks(), [(0, 1), (1, 2), (2, 3)])

    def test_without_a_name_ranks_agree_on_a_fresh_one(self):
        for _ in range(2):
            for rank in range(3):
                self.rank(rank)
        self.assertEqual([len(self.ranks(self.dir / name)) for name in self.files()], [3, 3])

    def test_the_batch_example(self):
        self.script("srun", SRUN)
        env = {
            "PATH": f"{self.dir}:{harness.WARPSTAT.parent}:{os.environ['PATH']}",
            "ENVIRONMENT": "BATCH",
        }
        env.update(TRACING, SLURM_JOB_ID="12", SLURM_NTASKS="3", SLURM_PROCID="0")
        self.execute(
            "bash", harness.ROOT / "examples/cluster/profile.sbatch", *self.by_rank(), env=env
        )
        self.assertEqual(self.ranks(self.dir / "job-12.db"), [(0, 1), (1, 2), (2, 3)])
        self.assertIn("tick", (self.dir / "job-12.html").read_text())


class RanksStartedByHand(JobCase):
    """RANK and WORLD_SIZE are the same in every attempt."""

    def start_rank(self, rank, steps):
        return self.start_run(*actor(steps), env={"RANK": str(rank), "WORLD_SIZE": "2"})

    def second_attempt(self):
        first_to_start = self.start_rank(1, "launch 2 touch ready await go")
        harness.wait_until((self.dir / "ready").exists)
        self.assertEqual(self.start_rank(0, "launch 1").wait(), 0)
        (self.dir / "go").touch()
        self.assertEqual(first_to_start.wait(), 0)
        self.assertEqual(self.ranks(), [(0, 1), (1, 2)])

    def test_after_an_attempt_that_ended(self):
        self.start_rank(0, "launch 50").wait()
        self.second_attempt()

    def test_after_an_attempt_that_was_killed(self):
        killed = self.start_rank(0, "launch 50 await never")
        self.await_launches(50)
        self.finish(killed)
        self.second_attempt()

    def test_attempts_stay_apart_until_they_are_merged(self):
        self.start_rank(0, "launch 50").wait()
        self.start_rank(1, "launch 2").wait()
        self.assertEqual(self.ranks(), [(1, 2)])
        self.warpstat("merge", "-o", "all.db", *self.dir.glob("profile.db.d/*"))
        self.assertEqual(self.ranks(self.dir / "all.db"), [(0, 50), (1, 2)])


class Containers(JobCase):
    def test_the_container_example(self):
        """A stand-in for docker mounts in a private namespace and clears the environment."""
        if self.execute(
            "unshare", "-Urm", "mount", "-t", "tmpfs", "none", "/opt", status=None
        ).returncode:
            self.skipTest("no user namespaces here")
        shutil.copy(PROCESSES / "docker", self.dir)
        shutil.copy(actor("")[0], self.dir / "program")
        env = {"PATH": f"{self.dir}:{harness.WARPSTAT.parent}:{os.environ['PATH']}"}
        example = harness.ROOT / "examples/cluster/in-container.sh"
        self.execute(
            example, "image", "--simulate", "-o", "profile.db", "./program", "launch", "4", env=env
        )
        self.assertEqual(self.processes(), [(4, 1)])
