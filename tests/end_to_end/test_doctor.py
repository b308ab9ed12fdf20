"""doctor on odd files, and the snapshots that it saves."""

import os
from pathlib import Path

import snapshot
from doctor_case import (
    ADMINISTRATOR,
    NO_COUNTERS,
    OPEN_LINE,
    OPTION,
    UNKNOWN,
    UNSURE_COUNTERS,
    DoctorCase,
    Verdicts,
)
from snapshot import (
    BUS,
    CLOSED,
    DRIVER,
    PERFMON,
    environment,
    status,
)


class OddFiles(DoctorCase):
    def test_untidy_parameters_are_read(self):
        for text in [
            "A: 0\r\nRmProfilingAdminOnly: 1\r\n",
            "  RmProfilingAdminOnly  :\t 1  ",
            "XRmProfilingAdminOnly: 0\nRmProfilingAdminOnly: 1",
        ]:
            self.expect(
                [{f"{DRIVER}/params": text}], "counters-restricted", ADMINISTRATOR, NO_COUNTERS
            )

    def test_unreadable_parameters_are_unknown(self):
        huge = "A: 0\n" * 300_000 + "RmProfilingAdminOnly: 0\n"
        for content in [
            None,
            "",
            [],
            Path("params"),
            Path("/dev/zero"),
            huge,
            "DeviceFileMode: 438\n",
            "RmProfilingAdminOnly:\n",
            "RmProfilingAdminOnly: yes\n",
            "\0\udcff\n",
        ]:
            with self.subTest(str(content)[:30]):
                self.expect(
                    [{f"{DRIVER}/params": content}],
                    "counters-restricted",
                    ADMINISTRATOR,
                    UNSURE_COUNTERS,
                    kind="notices",
                )

    def test_a_pipe_is_not_waited_for(self):
        root = snapshot.write(self.dir / "host", {f"{DRIVER}/params": None})
        os.mkfifo(root / DRIVER / "params")
        self.assertEqual(self.verdicts(self.read(root)), UNSURE_COUNTERS)

    def test_unknown_capabilities_or_driver_are_not_guessed(self):
        for change in [
            {"proc/self/status": None},
            {"proc/self/status": "CapEff:\tzz\n"},
            {**status(effective=PERFMON), f"{DRIVER}/version": "NVRM version: ?"},
        ]:
            self.expect(
                [CLOSED, change],
                "counters-restricted",
                ADMINISTRATOR,
                UNSURE_COUNTERS,
                kind="notices",
            )

    def test_a_root_without_libraries_or_anything(self):
        self.assertNotIn("cupti.count", self.expect_healthy({"usr": None})["facts"])
        report = self.examine({"proc": None, "sys": None, "dev": None, "etc": None, "usr": []})
        self.assertEqual(
            (report["problems"], self.verdicts(report)),
            ([], Verdicts(launches=UNKNOWN, conflicts=UNKNOWN, dram=UNKNOWN)),
        )

    def test_text_from_files_cannot_drive_the_terminal(self):
        root = snapshot.write(
            self.dir / "host",
            CLOSED,
            {
                f"{DRIVER}/gpus/{BUS}/information": "Model: \x1b[2Jx",
                "etc/modprobe.d/$(a)\x1b": OPEN_LINE,
            },
        )
        table = self.warpstat("doctor", "--root", root).stdout
        self.assertNotIn("\x1b", table)
        self.assertIn("sudoedit '/etc/modprobe.d/$(a)\\x1b'", table)


class Saving(DoctorCase):
    def test_a_snapshot_holds_no_secret(self):
        secret = "hunter2"
        root = snapshot.write(
            self.dir / "host",
            CLOSED,
            environment(TOKEN=secret, KUBERNETES_SERVICE_HOST=""),
            {
                "proc/self/environ": f"TOKEN={secret}\0",
                "proc/cmdline": f"iscsi.password={secret} nvidia.{OPTION}=0",
                "proc/9/comm": secret,
                "proc/kallsyms": "ffffffffdeadbeef T _stext\n",
                "sys/class/infiniband/mlx5_0": [],
                f"{DRIVER}/gpus/{BUS}/information": f"Model: L4\nGPU UUID: {secret}\n",
                f"etc/modprobe.d/{secret}.conf": f"options wifi key={secret}\n",
                "etc/passwd": f"{secret}:x:5:5::/:\nada:{secret}:1000:1000:{secret}:/:\n",
            },
        )
        self.assertEqual(self.read(root, "--save", self.dir / "saved")["facts"]["user.name"], "ada")
        for path in (self.dir / "saved").rglob("*"):
            content = path.read_text() if path.is_file() else ""
            self.assertNotRegex(f"{path} {content}", f"{secret}|deadbeef")

    def test_bad_usage(self):
        (self.dir / "file").touch()
        for options, message in [
            (["--root", "absent"], "not a directory"),
            (["--save", "."], "not empty"),
            (["--save", "file/below"], "cannot create"),
            (["--root", ".", "--self-test"], "not under --root"),
            (["profile.db"], "warpstat explain"),
        ]:
            self.assertIn(message, self.warpstat("doctor", *options, status=2).stderr)
