"""However a program makes and ends its processes, each launch is recorded once."""

import signal
import sys

import harness
from actors import PROCESSES, TRACING, ActorCase, actor, launches

SCRIPTS = {
    "launch 3": [(3, 1)],
    "launch 3 _exit": [(3, 1)],
    "launch 3 quick_exit": [(3, 1)],
    "threads 100": [(1600, 1)],
    "launch 3 exec launch 4": [(3, 1), (4, 1)],
    "launch 3 execlp true": [(3, 1)],
    "launch 3 bad-exec launch 4": [(7, 1)],
    "fork launch 3 join launch 4": [(3, 1), (4, 1)],
    "launch 3 fork join launch 4": [(7, 1)],
    "launch 3 fork _exit join launch 4": [(7, 1)],
    "launch 3 fork exec launch 5 join launch 4": [(7, 1), (5, 1)],
    "fork join": [],
}


class Processes(ActorCase):
    def test_on_a_gpu(self):
        for steps, expected in SCRIPTS.items():
            with self.subTest(steps):
                self.profile.unlink(missing_ok=True)
                self.act(steps)
                self.assertEqual(self.processes(), expected)
                self.assertEqual(self.files(), ["profile.db"])

    def test_on_the_simulated_device(self):
        for steps, expected in SCRIPTS.items():
            with self.subTest(steps):
                self.simulate(*actor(steps))
                self.assertEqual(self.processes(), expected)

    def test_a_shell_wrapper(self):
        self.record("sh", "-c", '"$0" launch 2 | cat; ("$0" launch 5); ls', *actor(""), env=TRACING)
        self.assertEqual(self.processes(), [(2, 1), (5, 1)])

    def test_python_workers(self):
        for method in ("fork", "spawn", "forkserver"):
            with self.subTest(method):
                self.record(sys.executable, PROCESSES / "workers.py", method, env=TRACING)
                self.assertEqual(sorted(self.processes()), [(10, 1), (20, 1), (30, 1)])

    def test_a_program_that_takes_over_every_descriptor(self):
        self.act("launch 2000 reuse mine " * 30)
        self.assertEqual(self.processes(), [(60000, 1)])
        self.assertEqual((self.dir / "mine").read_bytes(), b"")

    def test_a_daemon_that_outlives_the_launcher(self):
        self.addCleanup((self.dir / "go").touch)
        self.act("fork launch 2 join daemon await go launch 5")
        self.assertEqual(launches(self.report()), 2)
        (self.dir / "go").touch()
        harness.wait_until(lambda: list(self.dir.glob("profile.db.d/*/process-*.db")))
        self.assertEqual(launches(self.report()), 7)


class Endings(ActorCase):
    def test_the_process_ends_with_the_programs_last_thread(self):
        for steps in ("pthread_exit launch 3", "launch 1 pthread_exit launch 2"):
            for mode, run in {
                "simulated": lambda command: self.simulate(*command),
                "counters": lambda command: self.on_double(*command, behaviours=["quick-host"]),
                "denied": lambda command: self.on_double(*command, behaviours=["deny-counters"]),
            }.items():
                with self.subTest(steps=steps, mode=mode):
                    self.assertEqual(run(actor(steps)).stdout, "done\n")
                    self.assertEqual(self.processes(), [(3, 1)])
                    self.assertIn(steps, self.query("SELECT command FROM process")[0][0])

    def test_exit_from_a_signal_handler_that_interrupted_a_launch(self):
        for microseconds in (3000, 10000, 30000):
            for behaviour in ("quick-host", "deny-counters"):
                with self.subTest(microseconds=microseconds, behaviour=behaviour):
                    steps = actor(f"launch 1 alarm {microseconds}")
                    self.on_double(*steps, behaviours=[behaviour], status=signal.SIGALRM)
                    self.assertEqual(len(self.processes()), 1)

    def test_a_crash_at_once_is_not_taken_for_a_program_without_cuda(self):
        self.act(f"init raise {signal.SIGKILL:d}", status=-signal.SIGKILL)
        self.assertEqual(harness.causes(self.report()), ["incomplete"])


class WithoutTheLauncher(ActorCase):
    def preloaded(self, steps, **env):
        preload = str(harness.LIBRARIES / "libwarpstat.so")
        return self.execute(*actor(steps), env={**TRACING, "LD_PRELOAD": preload, **env})

    def test_each_process_leaves_a_profile(self):
        self.assertEqual(self.preloaded("launch 3 exec launch 4 bad-exec launch 1").stderr, "")
        self.assertEqual(self.files(), ["warpstat-1.db", "warpstat-2.db"])
        self.assertEqual(self.processes(self.dir / "warpstat-2.db"), [(5, 1)])
        self.assertEqual(launches(self.report(self.dir)), 8)

    def test_a_named_output(self):
        self.preloaded("launch 3", WARPSTAT_OUTPUT="rank%r.db", RANK="6")
        self.assertEqual(self.files(), ["rank6.db"])

    def test_no_cuda_no_file(self):
        self.preloaded("fork join")
        self.assertEqual(self.files(), [])

    def test_an_unwritable_output_costs_one_line(self):
        done = self.preloaded("launch 3", WARPSTAT_OUTPUT="/proc/x.db")
        self.assertRegex(done.stderr, r"\Awarpstat: recording stopped.*/proc/x.db.*\n\Z")
