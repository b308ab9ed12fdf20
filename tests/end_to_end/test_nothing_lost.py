"""Kills, signals and failing disks. tests/bench/kills.py checks the two-second promise."""

import os
import random
import resource
import signal
import time

import harness
from actors import TRACING, ActorCase, actor, launches

FAULTS = harness.PROGRAMS / "faults"

# The part must exist before the flood, or there is nowhere to note why recording stopped.
ON_A_SMALL_DISK = """
mount -t tmpfs -o size=512k none small
"$0" run -o small/x.db "$@" &
until "$0" report small/x.db 2>&1 | grep -q '10 launches'; do kill -0 $!; sleep 0.01; done
touch go
wait $!
cp -r small kept
"""


def limit_files_to(size):
    return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


class Kills(ActorCase):
    def check_incomplete(self, at_least):
        report = self.report()
        self.assertGreaterEqual(launches(report), at_least)
        self.assertIn("incomplete", harness.causes(report))
        merged = self.dir / "merged"
        self.warpstat("merge", "-o", merged, self.profile)
        self.assertEqual(self.query("PRAGMA integrity_check", profile=merged), [("ok",)])

    def test_both_killed_at_seeded_moments(self):
        moments = random.Random(8)
        for attempt in range(5):
            self.profile = self.dir / f"{attempt}.db"
            run = self.start_run(*actor("forever ledger"))
            self.await_launches(50)
            time.sleep(moments.uniform(0, 0.25))
            os.killpg(run.pid, signal.SIGKILL)
            run.stderr.read()
            self.assertFalse(self.profile.exists())
            self.check_incomplete(50)

    def test_a_simulated_program_that_aborts_keeps_every_launch(self):
        program = harness.nvcc(FAULTS / "aborts.cu", "-arch=sm_80")
        self.simulate(program, status=-signal.SIGABRT)
        self.check_incomplete(5)
        self.assertIn("shared_conflicts", harness.values(self.kernel(self.report(), "increment")))

    def test_the_launcher_killed_alone(self):
        run = self.start_run(*actor("launch 3 touch ready await go launch 4"))
        harness.wait_until((self.dir / "ready").exists)
        run.kill()
        run.wait()
        (self.dir / "go").touch()
        run.stderr.read()
        self.assertEqual(launches(self.report()), 7)

    def test_the_program_killed_alone(self):
        run = self.start_run(*actor("launch 3 await go raise 9"))
        self.await_launches(3)
        (self.dir / "go").touch()
        self.assertEqual(run.wait(), -signal.SIGKILL)
        self.assertEqual(self.processes(), [(3, 0)])
        self.assertEqual(self.files(), ["go", "profile.db"])

    def test_an_early_death_is_not_taken_for_a_program_without_kernels(self):
        run = self.start_run(*actor("init await go raise 9"))
        harness.wait_until(lambda: any(self.dir.glob("profile.db.d/*/*.live")))
        (self.dir / "go").touch()
        self.assertEqual(run.wait(), -signal.SIGKILL)
        self.assertEqual(harness.causes(self.report()), ["incomplete"])

    def test_a_time_limit_or_an_interrupt(self):
        for send, number in [(os.killpg, signal.SIGINT), (os.kill, signal.SIGTERM)]:
            self.profile = self.dir / f"{number.name}.db"
            run = self.start_run(*actor("forever ledger"), flags=["--repeat", "2"])
            self.await_launches(50)
            send(run.pid, number)
            self.assertEqual(run.wait(), -number)
            self.assertEqual(self.query("SELECT signal FROM run"), [(number,)])
            self.check_incomplete(50)

    def test_report_finds_a_killed_run_before_the_file_that_it_would_have_replaced(self):
        self.act("launch 1")
        os.utime(self.profile, (1, 1))
        run = self.start_run(*actor("launch 9 await never"))
        self.await_launches(9)
        os.killpg(run.pid, signal.SIGKILL)
        self.assertEqual(launches(self.report("--kernel", "tick")), 9)


class Disks(ActorCase):
    def test_a_part_that_cannot_grow(self):
        limited = ["sh", "-c", 'ulimit -f 1000; exec "$@"', "sh"]
        run = self.start_run(*limited, *actor("launch 10 await go launch 60000 touch finished"))
        self.await_launches(10)
        (self.dir / "go").touch()
        self.assertEqual(run.wait(), 0)
        self.assertTrue((self.dir / "finished").exists())
        self.assertEqual(" ".join(run.stderr.read().split()).count("File too large"), 1)
        self.assertIn("recording-stopped", harness.causes(self.report()))
        self.assertGreaterEqual(launches(self.report()), 10)

    def test_a_full_disk(self):
        if self.execute(
            "unshare", "-Urm", "mount", "-t", "tmpfs", "none", self.dir, status=None
        ).returncode:
            self.skipTest("no user namespaces here")
        (self.dir / "small").mkdir()
        steps = actor("launch 10 await go launch 100000 touch finished")
        done = self.execute(
            "unshare", "-Urm", "sh", "-ec", ON_A_SMALL_DISK, harness.WARPSTAT, *steps, env=TRACING
        )
        self.assertTrue((self.dir / "finished").exists())
        self.assertRegex(done.stderr, r"disk\s+is\s+full")
        self.assertIn("recording-stopped", harness.causes(self.report("kept/x.db")))

    def test_a_vanished_directory(self):
        self.profile = self.dir / "scratch/profile.db"
        self.profile.parent.mkdir()
        run = self.start_run(*actor("launch 10 await go launch 10 touch finished"), flags=["-q"])
        self.await_launches(10)
        self.profile.parent.rename(self.dir / "elsewhere")
        (self.dir / "go").touch()
        self.assertEqual(run.wait(), 0)
        self.assertTrue((self.dir / "finished").exists())
        self.assertEqual(run.stderr.read().count("recording stopped"), 1)

    def test_a_failed_merge_keeps_its_inputs(self):
        parts_fit = limit_files_to(400_000)
        done = self.act(
            "fork launch 9000 join fork launch 9000 join launch 9000", preexec_fn=parts_fit
        )
        self.assertIn("What was recorded is kept", done.stderr)
        self.warpstat("merge", "-o", "all.db", self.profile, preexec_fn=parts_fit, status=2)
        self.assertEqual(self.files(), ["profile.db.d"])
        self.assertEqual(launches(self.report()), 27000)
