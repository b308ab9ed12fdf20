"""inspect against ptxas -v and nvdisasm. WARPSTAT_CORPUS=N generates N kernels an architecture."""

import json
import os
from collections import Counter

import oracles
from harness import NVCC, PROGRAMS, Case, causes, nvcc, values, vendor
from ptx_corpus import HEADER, make_corpus

ARCHS = [75, 80, 86, 90, 100, 120]
CORPUS_KERNELS = int(os.environ.get("WARPSTAT_CORPUS", "6"))
PTXAS = NVCC.parent / "ptxas"
SPILLS = PROGRAMS / "spills"
ZSTD, LZ4 = 0x8000, 0x2000
# What fatbinary makes of a cubin when it is told to compress everything.
CODECS = {"none": 0, "speed": LZ4, "balance": ZSTD, "size": ZSTD, "default": ZSTD}


def ptx_of(name):
    return nvcc(SPILLS / name, "-ptx", "-lineinfo", "-arch=compute_80", suffix=".ptx")


class Oracles(Case):
    def assemble(self, ptx, arch, *flags, ptxas=PTXAS):
        """The cubin, and what ptxas printed."""
        if isinstance(ptx, str):
            (self.dir / "module.ptx").write_text(ptx)
            ptx = self.dir / "module.ptx"
        cubin = self.dir / f"{ptx.stem}-{arch}.cubin"
        return cubin, self.execute(ptxas, "-v", f"-arch=sm_{arch}", *flags, ptx, "-o", cubin).stderr

    def inspect(self, path):
        self.last = json.loads(self.warpstat("inspect", path, "--format", "json").stdout)
        return {kernel["mangled_name"]: kernel for kernel in self.last["kernels"]}

    def check_figures(self, kernels, log):
        expected = oracles.ptxas_figures(log)
        self.assertEqual(sorted(kernels), sorted(expected))
        for name, figures in expected.items():
            found = values(kernels[name])
            self.assertEqual({key: found[key] for key in figures}, figures, name)

    def check_code(self, kernels, cubin):
        for name, code in oracles.disassemble(cubin).items():
            kernel = kernels[name]
            self.assertEqual(kernel["memory_instructions"], oracles.memory_instructions(code), name)
            self.assertEqual(
                oracles.reported_bytes_by_place(kernel), oracles.local_bytes_by_place(code), name
            )

    def check_compressed(self, kernels, cubin, arch):
        for mode, codec in CODECS.items():
            fatbin = self.dir / f"{mode}.fatbin"
            self.execute(
                NVCC.parent / "fatbinary",
                f"--create={fatbin}",
                f"--compress-mode={mode}",
                *(["-compress-all"] if codec else []),
                f"--image3=kind=elf,sm={arch},file={cubin}",
            )
            flags = int.from_bytes(fatbin.read_bytes()[56:64], "little")
            self.assertEqual(flags & (ZSTD | LZ4), codec, mode)
            found = {name: {**k, "module": str(cubin)} for name, k in self.inspect(fatbin).items()}
            self.assertEqual(found, kernels, mode)

    def test_generated_corpus(self):
        seen = Counter()
        for arch in ARCHS:
            with self.subTest(arch=arch):
                corpus, ptx = make_corpus(seed=arch, count=CORPUS_KERNELS)
                cubin, log = self.assemble(ptx, arch)
                kernels = self.inspect(cubin)
                self.check_figures(kernels, log)
                for kernel in corpus:
                    found = kernels[kernel.name]
                    self.assertEqual(found["arch"], f"sm_{arch}")
                    self.assertEqual(values(found)["local_array_bytes"], kernel.array_bytes)
                    self.assertNotIn("bound", found["metrics"]["spill_store_bytes"])
                    seen.update(key for key, value in values(found).items() if value)
                self.check_compressed(kernels, cubin, arch)
                self.check_code(kernels, cubin)
        for key in ["spill_store_bytes", "loop_spill_bytes", "local_array_bytes", "shared_bytes"]:
            self.assertTrue(0 < seen[key] < seen["registers"], seen)

    def test_callees_lines_and_inlining(self):
        for arch in [80, 120]:
            with self.subTest(arch=arch):
                cubin, log = self.assemble(ptx_of("calls.cu"), arch, "-lineinfo")
                kernels = self.inspect(cubin)
                self.check_figures(kernels, log)
                self.check_code(kernels, cubin)
                self.assertGreater(values(kernels["callee_spills"])["callee_spill_store_bytes"], 0)
                stack = kernels["recursive"]["metrics"]["stack_bytes"]
                self.assertEqual((stack["bound"], stack["cause"]), ("at_least", "stack-unbounded"))
                self.assertTrue(
                    any("inlined_at" in site for site in kernels["both_spill"]["sites"])
                )

    def test_every_kind_of_memory_instruction(self):
        for arch in [90, 100]:
            with self.subTest(arch=arch):
                ptx = nvcc(SPILLS / "resources.cu", "-ptx", f"-arch=compute_{arch}", suffix=".ptx")
                cubin, log = self.assemble(ptx, arch)
                kernels = self.inspect(cubin)
                self.check_figures(kernels, log)
                self.check_code(kernels, cubin)
                self.assertEqual(values(kernels["bounded"])["max_block_threads"], 256)
                self.assertEqual(values(kernels["static4000"])["shared_bytes"], 4000)

    def test_linked_code_has_a_line_table_for_each_file(self):
        parts = [
            self.assemble(ptx_of(name), 80, "-lineinfo", "-c")[0]
            for name in ["calls.cu", "edge.cu"]
        ]
        linked = self.dir / "linked.cubin"
        self.execute(NVCC.parent / "nvlink", "-arch=sm_80", *parts, "-o", linked)
        kernels, code = self.inspect(linked), oracles.disassemble(linked)
        for kernel, functions in [
            ("both_spill", ["both_spill", "callee"]),
            ("indirect", ["indirect", "f1", "f2", "leaf"]),
            ("traps", ["traps", "vol", "escapes", "bump"]),
        ]:
            reached = [i for name in code if name.split("$")[0] in functions for i in code[name]]
            self.assertEqual(
                oracles.reported_bytes_by_place(kernels[kernel]),
                oracles.local_bytes_by_place(reached),
            )
        unlinked = self.inspect(parts[0])["callee_roomy"]["metrics"]["registers"]
        self.assertEqual((unlinked["bound"], unlinked["cause"]), ("at_least", "not-linked"))
        self.assertLess(unlinked["value"], values(kernels["callee_roomy"])["registers"])

    def test_volatile_locals_of_a_callee_are_not_saved_registers(self):
        cubin, log = self.assemble(ptx_of("edge.cu"), 90, "-lineinfo")
        self.check_figures(self.inspect(cubin), log)

    def test_predicates_spill(self):
        cubin, log = self.assemble(SPILLS / "pred_spill.ptx", 86)
        self.check_figures(self.inspect(cubin), log)

    def test_spills_to_shared_memory_are_apart(self):
        cubin, log = self.assemble(
            ptx_of("smem_spill.cu"), 90, "-e", "_Z4smemIfLi40ELi4EEvPT_PKS0_i"
        )
        kernels = self.inspect(cubin)
        self.check_figures(kernels, log)
        for name, code in oracles.disassemble(cubin).items():
            shared = sum(i.width for i in code if i.operation in ("shared_load", "shared_store"))
            self.assertGreater(shared, 0)
            self.assertEqual(values(kernels[name])["shared_spill_bytes"], shared)

    def check_bounds(self, kernels, log, cause):
        for name, figures in oracles.ptxas_figures(log).items():
            for key in ["spill_store_bytes", "spill_load_bytes"]:
                figure = kernels[name]["metrics"][key]
                self.assertGreaterEqual(figure["value"], figures[key])
                if figure["value"]:
                    self.assertEqual((figure["bound"], figure["cause"]), ("at_most", cause))
        self.assertIn(cause, causes(self.last))

    def test_an_old_toolkit_gives_bounds(self):
        old = vendor("nvcc-12.4/bin/ptxas")
        for arch in [70, 90]:
            with self.subTest(arch=arch):
                _, ptx = make_corpus(seed=1, count=CORPUS_KERNELS)
                cubin, log = self.assemble(ptx.replace("sm_75", "sm_70"), arch, ptxas=old)
                kernels = self.inspect(cubin)
                self.check_bounds(kernels, log, "old-toolkit")
                if arch in ARCHS:  # nvdisasm 13 has dropped sm_70
                    self.check_code(kernels, cubin)
                for name, figures in oracles.ptxas_figures(log).items():
                    for key in ["registers", "shared_bytes"]:
                        self.assertEqual(values(kernels[name])[key], figures[key])

    def test_an_old_architecture_has_resources_only(self):
        _, ptx = make_corpus(seed=1, count=CORPUS_KERNELS)
        old = vendor("nvcc-12.4/bin/ptxas")
        cubin, log = self.assemble(ptx.replace("sm_75", "sm_60"), 60, ptxas=old)
        kernels = self.inspect(cubin)
        for name, figures in oracles.ptxas_figures(log).items():
            found = values(kernels[name])
            for key in ["registers", "stack_bytes", "shared_bytes"]:
                self.assertEqual(found[key], figures[key])
            self.assertEqual(found["spill_store_bytes"], None if figures["stack_bytes"] else 0)
            self.assertNotIn("memory_instructions", kernels[name])
        self.assertIn("old-architecture", causes(self.last))

    def test_a_whole_record_of_unmarked_accesses_might_be_lost_marks(self):
        """Exactly 8,192 spills would leave no mark at all, just as these stores do."""
        for stores, cause in [(8191, None), (8192, "spill-marks-overflowed")]:
            body = "st.local.u32 [%b], %t; membar.cta;\n" * (stores - 1)
            ptx = (
                f"{HEADER}.entry long(.param .u64 p) {{ .reg .u32 %t; .reg .u64 %b;"
                ".local .align 4 .b8 array[64]; mov.u32 %t, %tid.x; mov.u64 %b, array;"
                f"mad.wide.u32 %b, %t, 4, %b; {body} ld.local.u32 %t, [array];"
                "ld.param.u64 %b, [p]; st.global.u32 [%b], %t; ret; }"
            )
            cubin, _ = self.assemble(ptx, 80, "-O0")
            figure = self.inspect(cubin)["long"]["metrics"]["spill_store_bytes"]
            self.assertEqual(figure.get("cause"), cause)
            self.assertEqual(figure["value"], 4 * (stores - 1) if cause else 0)

    def test_larger_programs(self):
        """ptxas takes minutes over them for every architecture."""
        for name in ["basic.cu", "mixed.cu", "widths.cu", "smem_spill.cu"]:
            for arch in ARCHS[1:] if "WARPSTAT_CORPUS" in os.environ else [90]:
                with self.subTest(name=name, arch=arch):
                    cubin, log = self.assemble(ptx_of(name), arch, "-lineinfo")
                    kernels = self.inspect(cubin)
                    self.check_figures(kernels, log)
                    self.check_code(kernels, cubin)

    def test_overflowed_marks(self):
        """64 live values in 24 registers, for more spill instructions than a record can mark."""
        live = range(64)
        lines = [f"ld.volatile.global.u32 %r{i}, [%b+{4 * i}];" for i in live]
        for step in range(120):
            lines += [f"add.u32 %r{i}, %r{i}, %r{(37 * i + step + 1) % 64};" for i in live]
        lines += [f"st.volatile.global.u32 [%b+{4 * i}], %r{i};" for i in live]
        ptx = (
            f"{HEADER}.entry huge(.param .u64 p) .maxnreg 24 {{ .reg .u32 %r<64>; .reg .u64 %b;"
            f"ld.param.u64 %b, [p]; {' '.join(lines)} ret; }}"
        )
        cubin, log = self.assemble(ptx, 80, "-O0")
        self.check_bounds(self.inspect(cubin), log, "spill-marks-overflowed")
