"""The decoder takes what compilers emit, and whatever it takes means what nvdisasm says."""

import functools
import random

import harness
import machine_code
import ptx_instructions

ARCHITECTURES = [75, 80, 86, 89, 90, 100, 120]
# Those above are for scheduling, which the decoder leaves alone.
DECODED_BITS = 105
FLIPPED_PER_ARCHITECTURE = 40_000


def compile_ptx(arch, *flags):
    source = harness.COMPILED / f"instructions_{arch}.ptx"
    source.parent.mkdir(parents=True, exist_ok=True)
    source.write_text(ptx_instructions.make_module(arch))
    target = ptx_instructions.target(arch)
    return harness.build(harness.TOOLKIT / "bin/ptxas", source, "-arch", target, *flags)


@functools.cache
def compiled(arch):
    """The distinct kinds of instruction in our programs."""
    cubins = [compile_ptx(arch), compile_ptx(arch, "-O0")]
    if arch in (80, 120):
        program = harness.PROGRAMS / "ptx/cooperation.cu"
        cubins.append(harness.nvcc(program, "-cubin", "-G", f"-arch=sm_{arch}"))
    _, samples = machine_code.survey(cubins, [arch], seed=1, slots=256)
    return samples[arch]


def flip(code, bits):
    word = int.from_bytes(code, "little")
    for bit in bits:
        word ^= 1 << bit
    return word.to_bytes(16, "little")


class Decoder(harness.Case):
    def test_it_takes_every_instruction_and_prints_it_as_nvdisasm_does(self):
        for arch in ARCHITECTURES:
            with self.subTest(arch=arch):
                samples = compiled(arch)
                self.assertEqual(set(samples) - set(machine_code.accepted(arch, samples)), set())
                self.assertGreater(len(samples), 800)
                self.assertEqual(machine_code.differences(arch, samples)[:10], [])

    def test_it_refuses_a_flipped_bit_or_agrees_with_nvdisasm(self):
        for arch in ARCHITECTURES:
            with self.subTest(arch=arch):
                rng = random.Random(arch)
                flipped = [
                    flip(code, rng.sample(range(12, DECODED_BITS), rng.randint(1, 3)))
                    for code in rng.choices(compiled(arch), k=FLIPPED_PER_ARCHITECTURE)
                ]
                taken = machine_code.accepted(arch, flipped)
                self.assertTrue(0.1 < len(taken) / len(flipped) < 0.6, len(taken))
                self.assertEqual(machine_code.differences(arch, taken)[:10], [])

    def test_a_refusal_names_the_opcode(self):
        source = harness.PROGRAMS / "isa/refused.ptx"
        cubin = harness.build(harness.TOOLKIT / "bin/ptxas", source, "-arch", "sm_100a")
        blockers, _ = machine_code.survey([cubin], [100], seed=1, slots=1)
        self.assertEqual(blockers[100], {"TEX": 1, "SUST": 1, "LDTM": 1})
