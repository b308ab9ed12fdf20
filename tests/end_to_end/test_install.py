"""`cmake --install`, moved afterwards. scripts/check-packages covers the wheel and the tarball."""

import json
import os
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

import harness


class Installation(harness.Case):
    @classmethod
    def setUpClass(cls):
        parent = Path(tempfile.mkdtemp(prefix="warpstat-test-"))
        cls.addClassCleanup(shutil.rmtree, parent)
        parent.chmod(0o755)
        command = ["cmake", "--install", harness.BUILD, "--prefix", parent / "first"]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        cls.prefix = (parent / "first").rename(parent / "moved: to here")
        cls.command = cls.prefix / "bin/warpstat"

    def test_it_runs_the_whole_pipeline(self):
        self.assertIn(
            ": passed\n", self.execute(self.command, "doctor", "--self-test", status=None).stdout
        )

    def test_it_runs_as_nobody(self):
        if os.geteuid() != 0 or not shutil.which("setpriv"):
            raise unittest.SkipTest("only root can become nobody")
        self.dir.chmod(0o777)
        nobody = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
        done = self.execute(
            *nobody,
            self.command,
            "doctor",
            "--self-test",
            "--format",
            "json",
            env={"TMPDIR": str(self.dir)},
            status=None,
        )
        report = json.loads(done.stdout)
        self.assertTrue(report["self_test"]["passed"])
        self.assertEqual(
            (report["facts"]["user.uid"], report["facts"]["user.effective.sys_admin"]),
            ("65534", "no"),
        )

    def test_nothing_refers_to_the_build_tree(self):
        for path in [
            self.command,
            *(self.prefix / "lib").rglob("*warpstat*.so"),
            self.prefix / "lib/warpstat/device/libcuda.so.1",
        ]:
            self.assertNotIn(str(harness.BUILD), self.execute("readelf", "--dynamic", path).stdout)

    def test_it_holds_the_manual_and_nothing_of_nvidia_or_the_tests(self):
        for name in [
            "man/man1/warpstat.1",
            "bash-completion/completions/warpstat",
            "zsh/site-functions/_warpstat",
        ]:
            self.assertIn("doctor", (self.prefix / "share" / name).read_text())
        self.assertIn("MIT", (self.prefix / "share/doc/warpstat/LICENSE").read_text())
        libraries = {str(path.relative_to(self.prefix)) for path in self.prefix.rglob("*.so*")}
        self.assertEqual(
            libraries - {"lib/warpstat/libelf.so.1", "lib/warpstat/libutf8proc.so.3"},
            {
                "lib/warpstat/libwarpstat.so",
                "lib/warpstat/libwarpstat-collector.so",
                "lib/warpstat/device/libcuda.so.1",
            },
        )
