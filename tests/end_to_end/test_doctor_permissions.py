"""doctor on snapshots of hosts: one for each reason why counters are denied or taken."""

import itertools
import os
from pathlib import Path

import snapshot
from doctor_case import (
    ADMINISTRATOR,
    ALL_WORKS,
    BLOCKED,
    CLOSE_LINE,
    NO_COUNTERS,
    NOTHING,
    ONLY_SIMULATED,
    OPEN_LINE,
    OPTION,
    OWNER,
    UNKNOWN,
    UNSURE_COUNTERS,
    USER,
    WORKS,
    DoctorCase,
    Verdicts,
)
from snapshot import (
    BUS,
    CLOSED,
    CUPTI,
    DOCKER,
    DOCKER_DEFAULT,
    DRIVER,
    NO_GPU,
    PERFMON,
    SYS_ADMIN,
    cupti,
    driver,
    environment,
    libcuda,
    node,
    status,
)

CAPABILITY = {
    **driver("615.10.02"),
    f"{DRIVER}/capabilities/profiler-device": "DeviceFileMinor: 4324\nDeviceFileMode: 256\n",
}
CAPABILITY_NODE = "dev/nvidia-caps/nvidia-cap4324"


class Permissions(DoctorCase):
    def test_a_healthy_host_has_no_problem(self):
        self.expect_healthy()
        table = self.warpstat("doctor", "--root", snapshot.write(self.dir / "host")).stdout
        self.assertRegex(table, r"^launches +works +predicted from files\n")
        self.assertIn("No problem found.", table)
        self.assertIn(f"NVIDIA L4, {BUS}", table)

    def test_a_host_that_shows_nothing_is_not_called_healthy(self):
        table = self.warpstat("doctor", "--root", self.dir).stdout
        self.assertIn("too little evidence", table)
        self.assertNotIn("No problem", table)

    def test_a_cupti_that_is_not_where_it_was_named(self):
        host = snapshot.write(self.dir / "host")
        done = self.warpstat("doctor", "--root", host, "--cupti", "/absent", status=1)
        self.assertRegex(done.stdout, "CUPTI +none found at /absent")

    def test_each_grant_is_enough(self):
        self.expect_healthy(CLOSED, status(0, SYS_ADMIN))
        self.expect_healthy(
            CLOSED, status(effective=PERFMON), driver("565.57.01"), cupti(12, "2024.3.2")
        )
        self.expect_healthy(CLOSED, CAPABILITY, {CAPABILITY_NODE: node("open")})
        self.expect_healthy(CLOSED, DOCKER, status(0, DOCKER_DEFAULT | PERFMON))

    def test_restricted_counters(self):
        for distribution, rebuild in [
            ("ID=debian", "update-initramfs -u"),
            ('ID="rocky"\nID_LIKE="rhel"', "sudo dracut"),
        ]:
            self.expect(
                [CLOSED, {"etc/os-release": distribution}],
                "counters-restricted",
                ADMINISTRATOR,
                NO_COUNTERS,
                "RmProfilingAdminOnly: 1",
                OPEN_LINE.strip(),
                rebuild,
                "reboot",
                never=["setcap"],
            )

    def test_user_zero_without_capabilities_is_refused(self):
        self.expect([CLOSED, status(0)], "counters-restricted", ADMINISTRATOR, NO_COUNTERS)

    def test_a_setting_that_awaits_a_reboot(self):
        for files in [
            {"etc/modprobe.d/p.conf": OPEN_LINE},
            {"usr/lib/modprobe.d/p.conf": f'options  nvidia-current \\\n "{OPTION}=0"\r\n'},
            {"etc/modprobe.d/a.conf": CLOSE_LINE, "run/modprobe.d/b.conf": OPEN_LINE},
            {"etc/modprobe.d/p.conf": OPEN_LINE, "lib/modprobe.d/p.conf": CLOSE_LINE},
            {"etc/modprobe.d/p.conf": CLOSE_LINE, "proc/cmdline": f"ro nvidia.{OPTION}=0 quiet\n"},
        ]:
            with self.subTest(files):
                self.expect(
                    [CLOSED, files],
                    "setting-not-loaded",
                    ADMINISTRATOR,
                    NO_COUNTERS,
                    "update-initramfs",
                    "reboot",
                    never=["tee"],
                )

    def test_a_setting_for_a_module_that_the_host_lacks(self):
        for installed, named in itertools.product(["nvidia", "nvidia-current"], repeat=2):
            files = {
                f"usr/lib/modules/6.8.0-45-generic/updates/dkms/{installed}.ko.zst": "",
                f"usr/lib/modules/6.8.0-45-generic/updates/dkms/{installed}-drm.ko.zst": "",
                "etc/modprobe.d/p.conf": f"options {named.replace('-', '_')} {OPTION}=0\n",
            }
            expected = ["setting-not-loaded", ADMINISTRATOR, NO_COUNTERS]
            if named != installed:
                expected[0] = "setting-ignored"
                expected += [f"module is `{installed}`", f"echo 'options {installed} {OPTION}=0'"]
            with self.subTest(installed=installed, named=named):
                self.expect([CLOSED, files], *expected)

    def test_a_setting_that_is_ignored(self):
        for files, evidence in [
            ({"etc/modprobe.d/p": OPEN_LINE}, "end in .conf"),
            ({"etc/modprobe.d/p.conf": f"nvidia {OPTION}=0"}, "must start with `options nvidia`"),
            (
                {"etc/modprobe.d/p.conf": f"options nvidia-drm {OPTION}=0"},
                "belongs to the module nvidia",
            ),
            ({"etc/modprobe.d/p.conf": OPEN_LINE.replace("Users", "User")}, "is spelt"),
            ({"etc/modprobe.d/p.conf": f"options nvidia {OPTION} = 0"}, "must follow ="),
            ({"etc/modprobe.d/p.conf": "\ufeff" + OPEN_LINE}, "not ASCII"),
            ({"etc/modprobe.d/p.conf": OPEN_LINE.replace(" ", "\xa0")}, "not ASCII"),
            (
                {"etc/modprobe.d/a.conf": OPEN_LINE, "usr/lib/modprobe.d/b.conf": CLOSE_LINE},
                "b.conf later sets it to 1",
            ),
            (
                {"etc/modprobe.d/p.conf": "", "lib/modprobe.d/p.conf": OPEN_LINE},
                "/etc/modprobe.d/p.conf hides it",
            ),
            (
                {"etc/modprobe.d/p.conf": OPEN_LINE, "proc/cmdline": f"nvidia.{OPTION}=1"},
                "/proc/cmdline later",
            ),
        ]:
            with self.subTest(files):
                self.expect(
                    [CLOSED, files],
                    "setting-ignored",
                    ADMINISTRATOR,
                    NO_COUNTERS,
                    evidence,
                    "sudoedit",
                    OPEN_LINE.strip(),
                    "reboot",
                )

    def test_a_comment_or_a_deliberate_restriction_is_no_mistake(self):
        self.expect(
            [CLOSED, {"etc/modprobe.d/p.conf": f"# {OPEN_LINE}{CLOSE_LINE}"}],
            "counters-restricted",
            ADMINISTRATOR,
            NO_COUNTERS,
        )

    def test_capability_node(self):
        self.expect(
            [CLOSED, CAPABILITY, {CAPABILITY_NODE: node("denied", "0400")}],
            "capability-node-closed",
            ADMINISTRATOR,
            NO_COUNTERS,
            f"setfacl -m u:ada:r /{CAPABILITY_NODE}",
            "DeviceFileModify: 0",
            never=["nvidia-modprobe"],
        )
        minors = {
            f"{DRIVER}/capabilities": None,
            "proc/driver/nvidia-caps/sys-minors": "trace-device 7\nprofiler-device 9\n",
        }
        self.expect(
            [CLOSED, CAPABILITY, minors],
            "capability-node-closed",
            ADMINISTRATOR,
            NO_COUNTERS,
            "nvidia-modprobe -f",
            "nvidia-cap9",
        )

    def test_perfmon_before_driver_565(self):
        self.expect(
            [CLOSED, status(effective=PERFMON), driver("560.35.03"), cupti(12, "2024.3.2")],
            "perfmon-insufficient",
            ADMINISTRATOR,
            NO_COUNTERS,
            "560.35.03",
            "CAP_SYS_ADMIN",
        )

    def test_user_namespace(self):
        root = status(0, (1 << 41) - 1)
        for sign in [
            {"proc/self/uid_map": "0 1000 1\n"},
            {"proc/self/ns/user": Path("user:[4026532222]")},
        ]:
            self.expect(
                [CLOSED, root, sign, {"run/.containerenv": ""}],
                "user-namespace",
                ADMINISTRATOR,
                NO_COUNTERS,
                "# on the host",
                never=["--cap-add"],
            )

    def test_root_in_a_container(self):
        root = status(0, DOCKER_DEFAULT, DOCKER_DEFAULT)
        own_setting = {"etc/modprobe.d/p.conf": OPEN_LINE}
        old = {**driver("560.35.03"), **cupti(12, "2024.3.2")}
        for changes, command in [
            ([DOCKER, own_setting], "docker run --cap-add=PERFMON ..."),
            ([DOCKER, old], "docker run --cap-add=SYS_ADMIN ..."),
            ([environment(KUBERNETES_SERVICE_HOST="10.0.0.1")], "capabilities: {add: [PERFMON]}"),
        ]:
            self.expect(
                [CLOSED, root, *changes],
                "container-capability",
                OWNER,
                NO_COUNTERS,
                command,
                never=["modprobe"],
            )

    def test_an_ordinary_user_in_a_container(self):
        self.expect(
            [CLOSED, DOCKER, status(bounding=DOCKER_DEFAULT | SYS_ADMIN)],
            "container-user",
            OWNER,
            NO_COUNTERS,
            "--user 0",
        )
        self.expect(
            [CLOSED, DOCKER, status(bounding=DOCKER_DEFAULT)],
            "container-capability",
            OWNER,
            NO_COUNTERS,
            "PERFMON --user 0",
        )

    def test_apptainer_cannot_add_capabilities(self):
        self.expect(
            [CLOSED, environment(APPTAINER_CONTAINER="a.sif")],
            "counters-restricted",
            ADMINISTRATOR,
            NO_COUNTERS,
            "# on the host",
        )

    def test_sudo_hides_the_toolkit(self):
        self.expect(
            [status(0, SYS_ADMIN), environment(SUDO_UID=1000), {CUPTI: None}],
            "sudo",
            USER,
            NOTHING,
            'sudo env PATH="$PATH" LD_LIBRARY_PATH="$LD_LIBRARY_PATH"',
        )

    def test_device_nodes(self):
        for name in ["nvidiactl", "nvidia0", "nvidia-uvm"]:
            self.expect(
                [{f"dev/{name}": node("denied", "0660", 44)}],
                "device-nodes-closed",
                ADMINISTRATOR,
                NOTHING,
                f"/dev/{name} has mode 0660",
                "usermod -aG video ada",
            )
        self.expect(
            [{"dev/nvidiactl": node("denied", "0600")}],
            "device-nodes-closed",
            ADMINISTRATOR,
            NOTHING,
            "chgrp video",
            never=["-aG root"],
        )
        self.expect(
            [{"dev/nvidiactl": node("denied", "0660", 44), "run/.containerenv": ""}],
            "device-nodes-closed",
            OWNER,
            NOTHING,
            "--group-add keep-groups",
        )
        self.expect_healthy({"dev/nvidia0": node("withheld"), "dev/nvidia1": node("open")})

    def test_a_real_mode_is_judged_for_the_snapshot_user(self):
        for groups, verdicts in [("7", NOTHING), (f"7 {os.getegid()}", ALL_WORKS)]:
            root = snapshot.write(
                next(self.names), {"dev/nvidiactl": ""}, status(4242, groups=groups)
            )
            os.chown(root / "dev/nvidiactl", -1, os.getegid())
            (root / "dev/nvidiactl").chmod(0o660)
            self.assertEqual(self.verdicts(self.read(root)), verdicts)

    def test_jetson(self):
        jetson = {
            "etc/nv_tegra_release": "# R36",
            "dev/nvgpu/igpu0/prof-dev": node("denied", "0660", 44),
        }
        report = self.examine(NO_GPU, libcuda("1.1"), jetson)
        self.assertEqual(
            [(entry["cause"], entry["who"]) for entry in report["problems"]],
            [("dram-not-counted", "nobody"), ("jetson", ADMINISTRATOR)],
        )
        self.assertIn("sudo env", report["problems"][1]["commands"])
        self.assertEqual(self.verdicts(report), NOTHING)
        self.assertEqual(
            self.verdicts(self.examine(NO_GPU, libcuda("1.1"), jetson, status(0, SYS_ADMIN))),
            Verdicts(launches=WORKS, conflicts=WORKS, dram=BLOCKED),
        )

    def test_an_integrated_gpu_has_no_dram_counters(self):
        for model, pci_id, dram in [
            ("NVIDIA GB10", "0x2e12", BLOCKED),
            ("NVIDIA Thor", "0x2b00", BLOCKED),
            ("NVIDIA GB100", "0x2901", WORKS),
        ]:
            gpu = {
                f"{DRIVER}/gpus/{BUS}/information": f"Model: \t {model}\n",
                f"sys/bus/pci/devices/{BUS}/device": pci_id,
            }
            with self.subTest(model):
                report = self.examine(driver("580.82.09"), cupti(13, "2025.3.1"), gpu)
                self.assertEqual(
                    self.verdicts(report), Verdicts(launches=WORKS, conflicts=WORKS, dram=dram)
                )
                self.assertEqual(
                    [problem["cause"] for problem in report["problems"]],
                    ["dram-not-counted"] if dram == BLOCKED else [],
                )

    def test_wsl(self):
        wsl = {
            "dev/dxg": node("open"),
            "proc/version": "Linux version 5.15.1-microsoft-standard-WSL2 (root@a)",
        }
        self.expect(
            [NO_GPU, wsl, libcuda("1.1", "usr/lib/wsl/lib")],
            "wsl",
            ADMINISTRATOR,
            UNSURE_COUNTERS,
            "NVIDIA Control Panel",
            "still not supported",
            kind="notices",
            never=["modprobe", "reboot"],
        )
        self.expect([NO_GPU, wsl], "no-gpu", USER, ONLY_SIMULATED, "Windows")

    def test_gvisor(self):
        version = {"proc/version": "Linux version 4.4.0 #1 SMP Sun Jan 10 15:06:54 PST 2016"}
        self.expect(
            [version], "gvisor", ADMINISTRATOR, UNSURE_COUNTERS, "all,profiling", kind="notices"
        )


class Contention(DoctorCase):
    def test_signs_that_prove_nothing_give_unknown(self):
        for change, cause, who, verdicts, fix in [
            (
                environment(CUDA_VISIBLE_DEVICES="MIG-1f"),
                "mig-shared",
                ADMINISTRATOR,
                Verdicts(launches=WORKS, conflicts=WORKS, dram=UNKNOWN),
                "fills",
            ),
            (
                environment(CUDA_MPS_PIPE_DIRECTORY="/p"),
                "mps",
                USER,
                UNSURE_COUNTERS,
                "outside MPS",
            ),
            ({"proc/70/comm": "nvidia-cuda-mps\n"}, "mps", USER, UNSURE_COUNTERS, "pid 70"),
            (
                {"proc/71/comm": "dcgm-exporter\n"},
                "counters-busy",
                ADMINISTRATOR,
                UNSURE_COUNTERS,
                "dcgmi profile --pause",
            ),
            (
                environment(CUDA_INJECTION64_PATH="/nsys/a.so"),
                "other-profiler",
                USER,
                Verdicts(launches=UNKNOWN, conflicts=UNKNOWN, dram=UNKNOWN),
                "Nsight",
            ),
            ({"proc/self/cwd.storage": "Lustre"}, "shared-storage", USER, ALL_WORKS, "immutable=1"),
        ]:
            with self.subTest(cause):
                self.expect([change], cause, who, verdicts, fix, kind="notices")

    def test_old_and_locked_gpus(self):
        device = f"sys/bus/pci/devices/{BUS}/device"
        thirteen = {CUPTI: None, **driver("580.65.06"), **cupti(13, "2025.3.1")}
        self.expect([{device: "0x15f8"}], "gpu-too-old", "nobody", NO_COUNTERS, "still traces")
        self.expect(
            [{device: "0x1db4"}, thirteen], "gpu-too-old", USER, NOTHING, "nvidia-cuda-cupti-cu12"
        )
        self.expect_healthy({device: "0x1db4"})
        self.expect(
            [{f"{DRIVER}/gpus/{BUS}/information": "Model: NVIDIA CMP 90HX"}],
            "mining-card",
            "nobody",
            NOTHING,
            "another GPU",
        )
