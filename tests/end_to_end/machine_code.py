"""Compares isa/ with nvdisasm, through the tools in tests/isa."""

import re
import subprocess
import tempfile
from collections import Counter, defaultdict

from harness import BUILD, vendor

TOOLS = BUILD / "tests/isa"
ARCHITECTURES = [75, 80, 86, 87, 88, 89, 90, 100, 103, 110, 120, 121]


def survey(paths, architectures, seed, slots):
    """By architecture: the kernels' blockers, counted, and a sample of instructions."""
    command = [TOOLS / "isa-survey", str(seed), str(slots), ",".join(map(str, architectures))]
    done = subprocess.run([*command, *paths], stdout=subprocess.PIPE, text=True, check=True)
    blockers, samples = defaultdict(Counter), defaultdict(list)
    for kind, arch, value in map(str.split, done.stdout.splitlines()):
        if kind == "kernel":
            blockers[int(arch)][value] += 1
        else:
            samples[int(arch)].append(bytes.fromhex(value))
    return blockers, samples


def our_texts(arch, instructions):
    command = [TOOLS / "isa-print", str(arch)]
    done = subprocess.run(command, input=b"".join(instructions), capture_output=True, check=True)
    return done.stdout.decode().splitlines()


def accepted(arch, instructions):
    texts = our_texts(arch, instructions)
    return [code for code, text in zip(instructions, texts) if not text.startswith("refused")]


def nvdisasm_texts(arch, instructions):
    """By index. Where nvdisasm rejects some instructions, it tells of those alone."""
    with tempfile.NamedTemporaryFile() as file:
        file.write(b"".join(instructions))
        file.flush()
        name = f"SM{arch}a" if arch >= 90 else f"SM{arch}"
        command = [vendor("binary-tools/bin/nvdisasm"), "--binary", name, "-ndf", file.name]
        done = subprocess.run(command, capture_output=True, text=True)
    if rejected := re.findall(r"at address 0x(\w+)", done.stderr):
        return {int(address, 16) // 16: "illegal" for address in rejected}
    done.check_returncode()
    lines = dict(re.findall(r"/\*([0-9a-f]{4,})\*/ +(.*?) *;", done.stdout))
    return {index: lines.get(f"{16 * index:04x}", "") for index in range(len(instructions))}


def differences(arch, instructions):
    """A line for each instruction whose texts differ in more than spaces and .reuse."""
    ours = our_texts(arch, instructions)
    return [
        f"sm_{arch} {instructions[index].hex()}: {ours[index]} | nvdisasm: {text}"
        for index, text in nvdisasm_texts(arch, instructions).items()
        if re.sub(r" |\.reuse", "", text) != ours[index].replace(" ", "")
    ]
