"""inspect on each kind of file, whole and damaged."""

import csv
import json
import os
import shutil
import struct

from harness import NVCC, PROGRAMS, Case, causes, nvcc, values

BLEND = PROGRAMS / "revisions/blend.cu"
FILL = "void fill<float>(float*)"
FATBIN_HEADER_BYTES = 16
ARCH_OFFSET = 28
DECOMPRESSED_SIZE_OFFSET = 56


def built(*flags, suffix=""):
    return nvcc(BLEND, "-DLIVE=40", *flags, suffix=suffix)


def cubin():
    return built("-cubin", "-arch=sm_90", "-lineinfo", suffix=".cubin")


def fatbin():
    targets = [f"-gencode=arch=compute_80,code=sm_{arch}" for arch in (80, 86, 90)]
    return built("-fatbin", "--compress-mode=size", *targets, suffix=".fatbin")


def entry_offsets(data):
    offset = FATBIN_HEADER_BYTES
    while offset < len(data):
        yield offset
        header, payload = struct.unpack_from("<IQ", data, offset + 4)
        offset += header + payload


def clang_offload_binary(image):
    header_bytes, entry_bytes = 32, 40
    start = header_bytes + entry_bytes
    padded = image + bytes(-len(image) % 8)
    header = struct.pack(
        "<4sIQQQ", b"\x10\xff\x10\xad", 1, start + len(padded), header_bytes, entry_bytes
    )
    return header + struct.pack("<24xQQ", start, len(image)) + padded


class Inspect(Case):
    def inspect(self, *arguments):
        self.done = self.warpstat("inspect", *arguments, "--format", "json")
        return json.loads(self.done.stdout)

    def listed(self, *arguments):
        return [(kernel["name"], kernel["arch"]) for kernel in self.inspect(*arguments)["kernels"]]

    def written(self, name, data):
        (self.dir / name).write_bytes(data)
        return self.dir / name

    def test_every_container_gives_the_same_kernels(self):
        def essence(path):
            kernels = self.inspect(path)["kernels"]
            return [(k["name"], k["arch"], k["code_hash"], k["metrics"]) for k in kernels]

        expected = essence(cubin())
        self.assertEqual([kernel[0] for kernel in expected], ["blend", FILL])
        plain = built("-c", "-arch=sm_90", "-Xcompiler=-fPIC", suffix=".o")
        shutil.copy(plain, self.dir / "a_member_with_a_long_name.o")
        self.execute("ar", "rcs", "libblend.a", "a_member_with_a_long_name.o")
        self.execute(NVCC, "-arch=sm_90", "-cudart=shared", plain, "-o", "program")
        self.execute(NVCC, "-arch=sm_90", "-cudart=shared", "-shared", plain, "-o", "libblend.so")
        self.execute("strip", "program")
        self.execute("objcopy", "--rename-section", ".nv_fatbin=.rodata.mine", plain, "moved.o")
        code = cubin().read_bytes()
        cupy_entry = self.written("cached.cubin", b"0123456789" * 4 + code)
        self.written("offloaded", clang_offload_binary(b"BC\xc0\xde") + clang_offload_binary(code))
        self.execute(
            "objcopy", "--add-section", ".llvm.offloading=offloaded", "/bin/true", "openmp"
        )
        for path in [
            cupy_entry,
            "openmp",
            plain,
            "program",
            "libblend.so",
            "moved.o",
            "libblend.a",
        ]:
            self.assertEqual(essence(path), expected, path)
        module = json.loads(self.done.stdout)["kernels"][0]["module"]
        self.assertEqual(module, "libblend.a(a_member_with_a_long_name.o)")

    def test_gccs_ptx_among_the_strings(self):
        ptx = "// BEGIN PREAMBLE\n.version 6.3\n.target sm_75\n.visible .entry loop() { ret; }"
        source = f"const char code[] = {json.dumps(ptx)};"
        source += '__attribute__((section(".gnu.offload_funcs"))) void *functions[1];'
        self.execute("cc", "-c", "-x", "c", "-", "-o", "openmp.o", input=source)
        self.assertEqual(self.listed("openmp.o"), [("loop", "sm_75")])

    def test_separate_compilation_counts_each_kernel_once(self):
        part = built("-dc", "-arch=sm_90", suffix=".o")
        self.execute(NVCC, "-arch=sm_90", "-cudart=shared", part, "-o", "program")
        for path in [part, "program"]:
            self.assertEqual(self.listed(path), [("blend", "sm_90"), (FILL, "sm_90")])

    def test_a_directory_is_searched_and_its_links_are_not_counted_twice(self):
        cache = self.dir / "cache/ab12"
        cache.mkdir(parents=True)
        shutil.copy(cubin(), cache / "blend.cubin")
        shutil.copy(built("-ptx", "-arch=compute_80", suffix=".ptx"), cache / "blend.ptx")
        (cache / "blend.json").write_text("{}")
        (cache / "empty").touch()
        (cache / "loop").symlink_to(self.dir)
        (cache / "same.cubin").symlink_to("blend.cubin")
        (cache / "dangling").symlink_to("nowhere")
        os.mkfifo(cache / "pipe")
        self.assertEqual(self.listed("cache"), [("blend", "sm_90"), (FILL, "sm_90")])
        self.assertEqual(self.done.stderr, "")

    def test_the_result_does_not_depend_on_threads(self):
        for format in ["table", "json"]:
            command = ["inspect", fatbin(), cubin(), "--top", 4, "--format", format, "--threads"]
            self.assertEqual(self.warpstat(*command, 1).stdout, self.warpstat(*command, 7).stdout)

    def test_code_without_figures_says_why(self):
        for path in [
            built("-ptx", "-arch=compute_80", suffix=".ptx"),
            built("-fatbin", "-arch=compute_80", suffix=".fatbin"),
        ]:
            report = self.inspect(path)
            self.assertEqual([kernel["name"] for kernel in report["kernels"]], [FILL, "blend"])
            figure = report["kernels"][0]["metrics"]["spill_store_bytes"]
            self.assertEqual(figure, {"value": None, "missing": "ptx-only"})
            self.assertIn("2 are PTX only", self.warpstat("inspect", path).stdout)
        report = self.inspect(built("-dc", "-gencode=arch=compute_90,code=lto_90", suffix=".o"))
        self.assertEqual((report["kernels"], causes(report)), ([], ["lto-only"]))

    def test_selection(self):
        self.assertEqual(
            self.listed(fatbin(), "--kernel", "^void fill<", "--arch", "sm_86"), [(FILL, "sm_86")]
        )
        self.assertEqual(self.listed(fatbin(), "--arch", "sm_75"), [])
        self.assertIn("whose code is for sm_80, sm_86, sm_90", self.done.stderr)
        self.assertEqual(self.listed(fatbin(), "--kernel", "absent"), [])
        self.assertIn("matches 'absent'", self.done.stderr)

    def test_occupancy_at_a_block_size(self):
        best = values(self.kernel(self.inspect(fatbin(), "--arch", "sm_86"), "fill"))
        self.assertEqual((best["occupancy"], best["occupancy_block_threads"]), (1, 768))
        kernel = self.kernel(self.inspect(fatbin(), "--arch", "sm_86", "--block", 32), "fill")
        self.assertAlmostEqual(values(kernel)["occupancy"], 16 / 48)
        self.assertEqual(kernel["occupancy_limiter"], "blocks")
        kernel = self.kernel(self.inspect(fatbin(), "--arch", "86", "--block", "32x4x2"), "fill")
        self.assertEqual(
            (kernel["arch"], values(kernel)["occupancy_block_threads"]), ("sm_86", 256)
        )

    def test_the_table_leads_with_the_worst_and_counts_the_rest(self):
        figures = values(self.inspect(cubin())["kernels"][0])
        text = self.warpstat("inspect", cubin(), "--top", 1, env={"COLUMNS": "200"}).stdout
        self.assertRegex(text, r"^2 kernels in .*: 1 spills\n")
        spills = f"{figures['spill_store_bytes']}/{figures['spill_load_bytes']}"
        self.assertRegex(text, rf"\nblend +sm_90 +32 +32 +{figures['stack_bytes']} +{spills} ")
        self.assertRegex(text, r"\n  blend.cu:12 +\d+/\d+ +spills in a loop\n")
        self.assertIn("1 more left out", text)
        self.assertNotIn("fill", text)
        detail = self.warpstat("inspect", cubin(), "--kernel", "fill", "--detail").stdout
        self.assertRegex(detail, r"instructions +4 B\n +global_store +1\n")
        narrow = self.warpstat("inspect", cubin(), "--detail", "--block", 32, env={"COLUMNS": "60"})
        self.assertRegex(" ".join(narrow.stdout.split()), "regs 32, cap 32, .* limited by blocks")
        self.assertRegex(narrow.stdout, r"50%\s+at\s32,")
        self.assertIn("-lineinfo", self.warpstat("inspect", fatbin()).stdout)

    def test_marks_get_their_notes(self):
        calls = nvcc(PROGRAMS / "spills/calls.cu", "-cubin", "-arch=sm_120", suffix=".cubin")
        text = " ".join(self.warpstat("inspect", calls).stdout.split())
        self.assertRegex(text, r"\d\?/\d+\? .* recognized by their pattern")
        self.assertRegex(text, ">=0 .* is recursive")

    def test_csv_has_whole_names(self):
        self.warpstat("inspect", cubin(), "--format", "csv", "-o", "out.csv")
        rows = list(csv.DictReader((self.dir / "out.csv").read_text().splitlines()))
        self.assertEqual([row["name"] for row in rows], ["blend", FILL])

    def test_run_shows_the_same_figures(self):
        program = built("-arch=sm_90")
        self.record(program)
        inspected = self.kernel(self.inspect(program), "blend")
        recorded = self.kernel(self.report(), "blend")
        self.assertEqual(recorded["code_hash"], inspected["code_hash"])
        for key in ["registers", "stack_bytes", "spill_store_bytes", "loop_spill_bytes"]:
            self.assertEqual(recorded["metrics"][key], inspected["metrics"][key])

    def test_a_damaged_entry_is_named_and_the_others_are_reported(self):
        whole = fatbin().read_bytes()
        offsets = _, second, third = list(entry_offsets(whole))
        a, b, c = (f"sm_{whole[offset + ARCH_OFFSET]}" for offset in offsets)
        payload = second + struct.unpack_from("<I", whole, second + 4)[0]

        def patched(offset, data):
            return whole[:offset] + data + whole[offset + len(data) :]

        huge = patched(second + DECOMPRESSED_SIZE_OFFSET, struct.pack("<Q", 1 << 50))
        for data, message, archs in [
            (patched(payload, b"junk"), f"{b} cubin: damaged zstd data", {a, c}),
            (huge, "past the limit of 1024 MiB", {a, c}),
            (whole[:-100], f"truncated {c} entry", {a, b}),
            (whole[:third], "truncated fatbin", {a, b}),
            (patched(second + 4, bytes(4)) + whole, "damaged fatbin entry", {a, b, c}),
        ]:
            report = self.inspect(self.written("damaged", data))
            self.assertEqual({kernel["arch"] for kernel in report["kernels"]}, archs)
            self.assertRegex(
                self.done.stderr, f"^warpstat: skipped .*damaged, at offset .*{message}"
            )
            self.assertIn("damaged-code", causes(report))

    def test_bad_input_gets_one_clear_message(self):
        victim = self.written("copy.cubin", cubin().read_bytes())
        os.mkfifo(self.dir / "pipe")
        for arguments, message in [
            (["/bin/sh"], "no CUDA device code in /bin/sh"),
            ([self.written("empty", b"")], "no CUDA device code"),
            ([self.written("cut", cubin().read_bytes()[:3000])], "truncated"),
            ([self.written("torch.whl", b"PK")], "torch.whl is compressed; unpack it"),
            (["absent"], "cannot read absent: No such file"),
            (["pipe"], "not a regular file"),
            ([], "name a binary"),
            *[([victim, "--block", size], "--block") for size in (0, 1025, "64x32", "8x", "1.5")],
            ([victim, "-o", victim], "one of the inputs"),
        ]:
            done = self.warpstat("inspect", *arguments, status=2)
            self.assertIn(message, done.stderr)
            self.assertEqual(done.stdout, "")
        self.assertEqual(victim.read_bytes(), cubin().read_bytes())

    def test_names_stay_text(self):
        hostile = self.written(
            "a\x1b[31m.cubin", cubin().read_bytes().replace(b"blend", b"\x1b[2J\xff")
        )
        for format in ["table", "csv", "json"]:
            text = self.warpstat("inspect", hostile, "--detail", "--format", format).stdout
            self.assertIn("[2J", text)
            self.assertNotRegex(text, "[\x1b\udcff]")
