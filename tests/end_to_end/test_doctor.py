"""doctor on snapshots of hosts: one for each cause that files can show."""

import itertools
import json
import os
from collections import namedtuple
from pathlib import Path

import harness
import snapshot
from snapshot import (
    BUS,
    CLOSED,
    CUPTI,
    DOCKER,
    DOCKER_DEFAULT,
    DRIVER,
    LIBRARIES,
    NO_DRIVER,
    NO_GPU,
    NO_NODES,
    PERFMON,
    SYS_ADMIN,
    cupti,
    driver,
    environment,
    libcuda,
    node,
    status,
)

USER, OWNER, ADMINISTRATOR = "user", "container owner", "administrator"
WORKS, SIMULATED, BLOCKED, UNKNOWN = "works", "works by simulation", "blocked", "unknown"

Verdicts = namedtuple("Verdicts", "launches conflicts dram")
ALL_WORKS = Verdicts(launches=WORKS, conflicts=WORKS, dram=WORKS)
NO_COUNTERS = Verdicts(launches=WORKS, conflicts=SIMULATED, dram=SIMULATED)
UNSURE_COUNTERS = Verdicts(launches=WORKS, conflicts=UNKNOWN, dram=UNKNOWN)
NOTHING = Verdicts(launches=BLOCKED, conflicts=BLOCKED, dram=BLOCKED)
ONLY_SIMULATED = Verdicts(launches=SIMULATED, conflicts=SIMULATED, dram=SIMULATED)

OPTION = "NVreg_RestrictProfilingToAdminUsers"
OPEN_LINE, CLOSE_LINE = f"options nvidia {OPTION}=0\n", f"options nvidia {OPTION}=1\n"
CAPABILITY = {
    **driver("615.10.02"),
    f"{DRIVER}/capabilities/profiler-device": "DeviceFileMinor: 4324\nDeviceFileMode: 256\n",
}
CAPABILITY_NODE = "dev/nvidia-caps/nvidia-cap4324"


class DoctorCase(harness.Case):
    def setUp(self):
        super().setUp()
        self.names = (self.dir / str(number) for number in itertools.count())

    def read(self, root, *options):
        done = self.warpstat("doctor", "--root", root, "--format", "json", *options, status=None)
        self.assertIn(done.returncode, (0, 1), done.stderr)
        report = json.loads(done.stdout)
        self.assertEqual(done.returncode, int(BLOCKED in self.verdicts(report)))
        return report

    def examine(self, *changes):
        """Also checks that a saved snapshot of the host tells the same story."""
        root, saved = snapshot.write(next(self.names), *changes), next(self.names)
        report = self.read(root, "--save", saved)
        self.assertEqual(self.read(saved), report)
        return report

    def verdicts(self, report):
        found = {name: entry["verdict"] for name, entry in report["capabilities"].items()}
        self.assertEqual(found["spills"], WORKS)
        return Verdicts(found["launches"], found["bank_conflicts"], found["dram"])

    def expect(self, changes, cause, who, verdicts, *parts, kind="problems", never=()):
        report = self.examine(*changes)
        self.assertEqual(
            [entry["cause"] for entry in report["problems"] + report["notices"]], [cause]
        )
        (entry,) = report[kind]
        self.assertEqual((entry["who"], self.verdicts(report)), (who, verdicts))
        self.assertTrue(entry["evidence"])
        for part in parts:
            self.assertIn(part, "\n".join([entry["evidence"], entry["fix"], entry["commands"]]))
        for part in never:
            self.assertNotIn(part, entry["fix"] + entry["commands"])

    def expect_healthy(self, *changes):
        report = self.examine(*changes)
        self.assertEqual(report["problems"] + report["notices"], [])
        self.assertEqual(self.verdicts(report), ALL_WORKS)
        return report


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


class Installation(DoctorCase):
    def test_cupti_missing(self):
        self.expect(
            [{CUPTI: None}], "cupti-missing", USER, NOTHING, "nvidia-cuda-cupti-cu12", "--cupti"
        )
        self.expect(
            [{CUPTI: None}, driver("580.65.06")],
            "cupti-missing",
            USER,
            NOTHING,
            "nvidia-cuda-cupti==13.*",
        )

    def test_cupti_of_another_release(self):
        self.expect(
            [{CUPTI: None}, cupti(13, "2025.3.1")],
            "cupti-too-new",
            USER,
            NOTHING,
            "CUDA 12.9",
            "cupti-cu12",
        )
        self.expect(
            [driver("560.35.03")],
            "cupti-too-new",
            USER,
            Verdicts(launches=UNKNOWN, conflicts=UNKNOWN, dram=UNKNOWN),
            "cu12==12.6.*",
            kind="notices",
        )
        self.expect(
            [{CUPTI: None}, cupti(11, "2022.3.0")], "cupti-too-old", USER, NOTHING, "cupti-cu12"
        )
        self.expect(
            [cupti(12, "2024.1.1", counters=False)],
            "cupti-without-counters",
            USER,
            NO_COUNTERS,
            "cupti-cu12",
        )
        self.expect(
            [{f"{CUPTI}/libnvperf_host.so": None}],
            "cupti-without-counters",
            USER,
            UNSURE_COUNTERS,
            "cuda-cupti-dev",
            kind="notices",
        )

    def test_the_first_cupti_that_fits_is_chosen(self):
        wheel = "v env/lib/python3.12/site-packages/nvidia/cuda_cupti/lib"
        facts = self.expect_healthy(
            environment(CUDA_HOME="/modules/13[0]", CONDA_PREFIX="/conda", VIRTUAL_ENV="/v env"),
            cupti(13, "2025.3.1", "modules/13[0]/extras/CUPTI/lib64"),
            {
                "modules/13[0]/bin/nvcc": "",
                "modules/13[0]/include/cuda.h": "#define CUDA_VERSION 13000\n",
            },
            cupti(12, "2024.1.1", "conda/targets/x86_64-linux/lib", counters=False),
            cupti(12, "2025.1.1", wheel),
        )["facts"]
        self.assertEqual(facts["cupti.count"], "4")
        self.assertEqual(facts["cupti.0.objection"], "too new for the driver")
        self.assertEqual(facts["cupti.1.counters"], "no")
        self.assertEqual(
            (facts["cupti.path"], facts["cupti.cuda"]), (f"/{wheel}/libcupti.so.12", "12080")
        )
        self.assertEqual(
            (facts["toolkit.0.path"], facts["toolkit.0.cuda"]), ("/modules/13[0]", "13000")
        )

    def test_a_named_cupti_is_never_replaced(self):
        root = snapshot.write(self.dir / "host", cupti(13, "2025.3.1", "mine/lib64"))
        for path, cause in [
            ("/mine", "cupti-too-new"),
            ("/mine/lib64/libcupti.so.13", "cupti-too-new"),
            ("/none", "cupti-missing"),
        ]:
            self.assertEqual(
                [entry["cause"] for entry in self.read(root, "--cupti", path)["problems"]], [cause]
            )

    def test_driver_mismatch(self):
        newer = libcuda("575.64.03")
        self.expect(
            [newer], "driver-mismatch", ADMINISTRATOR, NOTHING, "575.57.08", "575.64.03", "reboot"
        )
        self.expect([newer, DOCKER], "driver-mismatch", OWNER, NOTHING, "image", never=["reboot"])
        self.expect(
            [libcuda("575.1", "old"), environment(LD_LIBRARY_PATH="/old")],
            "driver-mismatch",
            USER,
            NOTHING,
            "unset LD_LIBRARY_PATH",
        )
        self.expect_healthy(
            libcuda("580.65.06", "cuda/compat"), environment(LD_LIBRARY_PATH="/cuda/compat")
        )

    def test_stub(self):
        stub = {"cuda/stubs/libcuda.so.1": ""}
        self.expect(
            [stub, environment(LD_LIBRARY_PATH="/a b:/cuda/stubs:/c")],
            "stub-driver",
            USER,
            NOTHING,
            "export LD_LIBRARY_PATH='/a b:/c'",
        )

    def test_driver_library_missing(self):
        self.expect(
            [{LIBRARIES: None}], "driver-library-missing", ADMINISTRATOR, NOTHING, "user-space"
        )
        self.expect(
            [{LIBRARIES: None}, environment(APPTAINER_CONTAINER="a")],
            "driver-library-missing",
            USER,
            NOTHING,
            "--nv",
        )

    def test_hidden_devices(self):
        for value in ["", "-1", "NoDevFiles", "1", "x,0"]:
            self.expect(
                [environment(CUDA_VISIBLE_DEVICES=value)],
                "devices-hidden",
                USER,
                NOTHING,
                "unset CUDA_VISIBLE_DEVICES",
            )
        for value in ["0", "0,7", "GPU-8f"]:
            self.expect_healthy(environment(CUDA_VISIBLE_DEVICES=value))

    def test_no_gpu(self):
        self.expect([NO_GPU, {CUPTI: None}], "no-gpu", USER, ONLY_SIMULATED, "--simulate")
        self.expect(
            [NO_GPU, {"dev/nvidiactl": node("open")}, libcuda("595.45.04")],
            "no-gpu",
            USER,
            ONLY_SIMULATED,
        )
        self.expect(
            [NO_GPU, {"etc/slurm/slurm.conf": ""}],
            "login-node",
            USER,
            ONLY_SIMULATED,
            "srun --gpus=1 warpstat doctor",
            never=["driver"],
        )

    def test_driver_not_loaded(self):
        nouveau = {f"sys/bus/pci/devices/{BUS}/driver": Path("../../drivers/nouveau")}
        self.expect(
            [NO_DRIVER, nouveau], "driver-not-loaded", ADMINISTRATOR, NOTHING, "nouveau", "modprobe"
        )

    def test_a_driver_without_a_gpu_does_not_work(self):
        self.expect(
            [NO_NODES, {f"{DRIVER}/gpus": []}],
            "driver-without-gpus",
            ADMINISTRATOR,
            NOTHING,
            "dmesg",
        )
        self.expect(
            [{f"{DRIVER}/gpus/{BUS}/information": "GPU Excluded:\t Yes"}],
            "driver-without-gpus",
            ADMINISTRATOR,
            NOTHING,
            "excluded",
        )
        self.expect(
            [NO_NODES, {f"{DRIVER}/gpus": None}],
            "driver-without-gpus",
            ADMINISTRATOR,
            Verdicts(launches=UNKNOWN, conflicts=UNKNOWN, dram=UNKNOWN),
            kind="notices",
        )

    def test_a_job_or_container_without_gpus(self):
        job = environment(SLURM_JOB_ID=7)
        self.expect(
            [job, {"dev/nvidia0": node("withheld")}],
            "job-without-gpus",
            USER,
            NOTHING,
            "--gpus=1",
            "cgroup",
        )
        self.expect([job, NO_GPU], "job-without-gpus", USER, NOTHING, "--gpus=1")
        self.expect(
            [environment(SLURM_JOB_ID=7, CUDA_VISIBLE_DEVICES="NoDevFiles")],
            "job-without-gpus",
            USER,
            NOTHING,
            never=["unset"],
        )
        self.expect_healthy(job)
        self.expect(
            [DOCKER, NO_NODES, {LIBRARIES: None}],
            "container-without-gpus",
            USER,
            NOTHING,
            "--gpus all",
        )
        self.expect(
            [environment(APPTAINER_CONTAINER="a"), NO_NODES],
            "container-without-gpus",
            USER,
            NOTHING,
            "--nv",
        )

    def test_independent_problems_are_all_named(self):
        report = self.examine(CLOSED, {CUPTI: None}, environment(CUDA_VISIBLE_DEVICES=""))
        self.assertEqual(
            [entry["cause"] for entry in report["problems"]],
            ["devices-hidden", "cupti-missing", "counters-restricted"],
        )


class Rdma(DoctorCase):
    def test_prerequisites(self):
        adapter = {"sys/class/infiniband/mlx5_0": []}
        open_module = driver("575.57.08", "Open Kernel Module for x86_64")
        old_kernel = {"proc/version": "Linux version 4.18.0-553.el8 (a@b)"}
        base = "ffffffff81000000 T _stext\nffffffffc0000000 t nvidia_p2p_get_pages\t[nvidia]\n"
        backport = {"proc/kallsyms": base + "ffffffffc1234567 T ib_umem_dmabuf_get\t[ib_uverbs]\n"}
        for changes, expected in [
            ([open_module], ("absent", "absent", "present")),
            (
                [adapter, {"dev/gdrdrv": "", "proc/driver/nvidia-fs/version": "2"}],
                ("absent", "absent", "absent"),
            ),
            (
                [adapter, {"sys/module/nvidia_peermem/version": "575"}],
                ("present", "present", "absent"),
            ),
            (
                [adapter, {"sys/kernel/mm/memory_peers/nv_mem/version": "1"}],
                ("present", "present", "absent"),
            ),
            (
                [adapter, {"sys/kernel/mm/memory_peers/nv_mem_nc/version": "1"}],
                ("present", "present", "absent"),
            ),
            ([adapter, {"sys/module/nv_peer_mem/version": "1"}], ("present", "present", "absent")),
            ([adapter, open_module], ("present", "absent", "present")),
            ([adapter, open_module, old_kernel], ("absent", "absent", "absent")),
            ([adapter, open_module, old_kernel, backport], ("present", "absent", "present")),
            ([adapter, open_module, {"proc/kallsyms": base}], ("absent", "absent", "absent")),
            ([adapter, open_module, {"proc/version": None}], ("unknown", "absent", "unknown")),
        ]:
            with self.subTest(changes):
                rdma = self.examine(*changes)["gpudirect_rdma"]
                self.assertEqual(
                    (rdma["prerequisites"], rdma["peer_memory"]["state"], rdma["dma_buf"]["state"]),
                    expected,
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
