"""A profile gives away no secret, and writing one destroys nothing."""

import contextlib
import shutil
import sqlite3
import stat
from pathlib import Path

import harness
from actors import TRACING, ActorCase, actor, launches

SECRET = "hunter2"
ARGUMENTS = [f"--api-key={SECRET}", "--token", SECRET, f"s3://ann:{SECRET}@host/a", "--size=4096"]


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


class Secrets(ActorCase):
    def check_views(self):
        shown = [self.warpstat("explain", self.profile).stdout]
        for form in ("table", "json", "html", "trace"):
            shown.append(self.warpstat("report", self.profile, "--format", form).stdout)
        shown.append(self.warpstat("diff", self.profile, self.profile, "--format", "json").stdout)
        self.assertNotIn(SECRET, "".join(shown))
        self.assertIn("--size=4096", "".join(shown))

    def test_none_is_stored(self):
        done = self.record(*actor("launch 1 join"), *ARGUMENTS, env=TRACING)
        self.assertNotIn(SECRET, done.stderr)
        self.assertNotIn(SECRET.encode(), self.profile.read_bytes())
        self.check_views()

    def test_none_is_stored_without_the_launcher(self):
        preload = {"LD_PRELOAD": str(harness.LIBRARIES / "libwarpstat.so")}
        self.execute(*actor("launch 1 join"), *ARGUMENTS, env={**TRACING, **preload})
        self.assertNotIn(SECRET.encode(), (self.dir / "warpstat-1.db").read_bytes())

    def test_an_older_profile_is_masked_when_shown_or_merged(self):
        shutil.copy(harness.ROOT / "tests/fixtures/format-1.db", self.profile)
        with contextlib.closing(sqlite3.connect(self.profile)) as database, database:
            for table in ("run", "process"):
                database.execute(f"UPDATE {table} SET command = ?", [" ".join(["x", *ARGUMENTS])])
        self.check_views()
        self.warpstat("merge", "-o", self.profile, self.profile)
        self.assertNotIn(SECRET.encode(), self.profile.read_bytes())


class Replacing(ActorCase):
    def test_a_private_profile_stays_private(self):
        self.act("launch 1")
        self.profile.chmod(0o600)
        run = self.start_run(*actor("launch 2 touch ready await go"))
        harness.wait_until((self.dir / "ready").exists)
        self.assertEqual([mode(path) for path in self.dir.glob("profile.db.d/*")], [0o700])
        (self.dir / "go").touch()
        self.assertEqual(run.wait(), 0)
        self.assertEqual(mode(self.profile), 0o600)
        self.profile.chmod(0o660)
        self.warpstat("merge", "-o", self.profile, self.profile)
        self.assertEqual(mode(self.profile), 0o660)

    def test_runs_without_launches_keep_the_last_good_profile(self):
        self.act("launch 3")
        for _ in range(2):
            self.assertIn("profile.db.old", self.record("false", status=1).stderr)
            self.assertEqual(launches(self.report("profile.db.old")), 3)
            self.assertEqual(launches(self.report()), 0)
        self.act("launch 4")
        self.assertEqual(launches(self.report(self.dir)), 4)

    def test_a_foreign_file_is_not_taken_for_the_old_profile(self):
        self.act("launch 3")
        (self.dir / "profile.db.old").write_text("notes")
        self.assertIn("will not overwrite", self.record("false", status=1).stderr)
        self.assertEqual((self.dir / "profile.db.old").read_text(), "notes")
        self.assertEqual(self.processes(), [(3, 1)])

    def test_a_report_replaces_a_report_but_no_source_or_program(self):
        self.act("launch 1")
        program = actor("")[0]
        commands = [["report", self.profile], ["diff", self.profile, self.profile]]
        spared = {
            "kernel.cu": b"int x;\n",
            "Makefile": b"all:\n",
            "job": b"#!/bin/sh\n",
            "program": Path(program).read_bytes(),
        }
        for name, content in spared.items():
            (self.dir / name).write_bytes(content)
        (self.dir / "link.txt").symlink_to("kernel.cu")
        for command in commands:
            for name in [*spared, "link.txt"]:
                done = self.warpstat(*command, "-o", name, status=2)
                self.assertIn("would overwrite it", done.stderr)
            for name in ("summary", "page.html", "data.json") * 2:
                self.warpstat(*command, "-o", name)
        self.assertEqual({name: (self.dir / name).read_bytes() for name in spared}, spared)
