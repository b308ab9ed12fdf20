"""What NVIDIA's own tools say about a cubin, for comparison with what warpstat reads."""

import re
import subprocess
from collections import Counter, defaultdict, namedtuple
from dataclasses import dataclass

from harness import vendor

OPERATIONS = {
    "LDL": "local_load",
    "STL": "local_store",
    "LDS": "shared_load",
    "STS": "shared_store",
    "LDG": "global_load",
    "STG": "global_store",
    "LD": "generic_load",
    "ST": "generic_store",
    "LDSM": "matrix_load",
    "STSM": "matrix_store",
    "LDGSTS": "async_copy",
}
WIDTHS = {"U8": 1, "S8": 1, "U16": 2, "S16": 2, "64": 8, "128": 16, "256": 32}
Frame = namedtuple("Frame", "stack spill_stores spill_loads")  # in bytes


def number(pattern, text):
    found = re.search(pattern, text)
    return int(found[1]) if found else 0


def ptxas_figures(log):
    """For each kernel of a whole-program build, the metrics that `ptxas -v` prints."""
    kernels = {}
    for part in log.split("Compiling entry function '")[1:]:
        frames = re.findall(r"(\d+) bytes stack frame, (\d+) bytes spill stores, (\d+) bytes", part)
        own, *callees = [Frame(*map(int, frame)) for frame in frames]
        kernels[part.split("'")[0]] = {
            "registers": number(r"Used (\d+) registers", part),
            "stack_bytes": number(r"(\d+) bytes cumulative stack", part) or own.stack,
            "shared_bytes": number(r"(\d+) bytes smem", part),
            "barriers": number(r"used (\d+) barriers", part),
            "spill_store_bytes": own.spill_stores,
            "spill_load_bytes": own.spill_loads,
            "callee_spill_store_bytes": sum(callee.spill_stores for callee in callees),
            "callee_spill_load_bytes": sum(callee.spill_loads for callee in callees),
        }
    return kernels


@dataclass
class Instruction:
    guard: str
    opcode: str
    modifiers: list
    operands: str
    places: tuple  # "FILE:LINE", innermost first
    in_loop: bool = False

    @property
    def width(self):
        if self.opcode in ("LDSM", "STSM"):
            return 4 * {"2": 2, "4": 4}.get(self.modifiers[-1], 1)
        return next((WIDTHS[word] for word in self.modifiers if word in WIDTHS), 4)

    @property
    def operation(self):
        return None if self.guard == "!PT" else OPERATIONS.get(self.opcode)


def successors(code, labels, index):
    instruction = code[index]
    names = re.findall(r"\.L_x_\d+", instruction.operands)
    jumps = instruction.opcode in ("BRA", "BRX", "BRXU", "CALL")
    targets = [labels[name] for name in names] if jumps else []
    conditional = instruction.guard or re.match(r"[!~]?U?[PR]\d+,", instruction.operands)
    stops = instruction.opcode in ("BRA", "BRX", "BRXU", "EXIT", "RET") and not conditional
    return [target for target in targets + [index + 1] * (not stops) if target < len(code)]


def mark_loops(code, labels):
    """By brute force: the closure of what each instruction reaches, as a set of bits."""
    edges = [successors(code, labels, index) for index in range(len(code))]
    reach = [0] * len(code)
    before = None
    while reach != before:
        before = list(reach)
        for index in reversed(range(len(code))):
            for target in edges[index]:
                reach[index] |= reach[target] | 1 << target
    for index, instruction in enumerate(code):
        instruction.in_loop = bool(reach[index] >> index & 1)


def disassemble(cubin):
    """The instructions of each code section, by the name of its function."""
    command = [vendor("binary-tools/bin/nvdisasm"), "--print-line-info-inline", cubin]
    text = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    functions = {}
    for section in re.split(r"\n\s*\.section\s+", text):
        if not section.startswith(".text."):
            continue
        code, labels, places, fresh = [], {}, [], True
        for line in section.splitlines():
            if found := re.match(r'\s*//## File "(.*?)", line (\d+)', line):
                places = [*([] if fresh else places), f"{found[1]}:{found[2]}"]
                fresh = False
            elif found := re.match(r"(\.L_x_\d+):", line):
                labels[found[1]] = len(code)
            elif found := re.match(r"\s*/\*[0-9a-f]+\*/\s+(?:@(\S+) )?([\w.]+) ?(.*)", line):
                opcode, *modifiers = found[2].split(".")
                code.append(Instruction(found[1], opcode, modifiers, found[3], tuple(places)))
                fresh = True
        mark_loops(code, labels)
        functions[section[len(".text.") :].split(",")[0]] = code
    return functions


def memory_instructions(code):
    counts = defaultdict(Counter)
    for instruction in code:
        if instruction.operation:
            counts[instruction.operation][str(instruction.width)] += 1
    return {operation: dict(counts[operation]) for operation in OPERATIONS.values()}


def local_bytes_by_place(code):
    """Bytes of local accesses by direction, source line with its callers, and being in a loop."""
    places = Counter()
    for instruction in code:
        if instruction.operation in ("local_load", "local_store"):
            direction = instruction.operation.split("_")[1]
            places[direction, instruction.places, instruction.in_loop] += instruction.width
    return places


def reported_bytes_by_place(kernel):
    """The same from a kernel of `inspect --format json`."""
    places = Counter()
    for site in kernel["sites"]:
        chain = [f"{site['file']}:{site['line']}"] if "file" in site else []
        chain += site.get("inlined_at", "").splitlines()
        places[site["kind"].split("_")[1], tuple(chain), site["in_loop"]] += site["bytes"]
    return places
