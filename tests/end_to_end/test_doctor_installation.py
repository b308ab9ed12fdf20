"""doctor on snapshots of hosts: one for each part that may be missing or mismatched."""

from pathlib import Path

import snapshot
from doctor_case import (
    ADMINISTRATOR,
    NO_COUNTERS,
    NOTHING,
    ONLY_SIMULATED,
    OWNER,
    UNKNOWN,
    UNSURE_COUNTERS,
    USER,
    DoctorCase,
    Verdicts,
)
from snapshot import (
    BUS,
    CLOSED,
    CUPTI,
    DOCKER,
    DRIVER,
    LIBRARIES,
    NO_DRIVER,
    NO_GPU,
    NO_NODES,
    cupti,
    driver,
    environment,
    libcuda,
    node,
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
