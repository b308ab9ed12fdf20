"""Turns tests/programs/isa/instructions.txt into a PTX module for one architecture."""

import itertools
import re

from harness import PROGRAMS

BITS = {"h": 16, "r": 32, "d": 64, "q": 128}
# Values that differ between lanes, and values that the uniform datapath can take.
SOURCES = ["ld.volatile.global.b{bits} {name}, [data+{at}];", "ld.param.b{bits} {name}, [in+{at}];"]
STATEMENTS_PER_KERNEL = 8


def target(arch):
    return f"sm_{arch}a" if arch >= 90 else f"sm_{arch}"


def statements(arch):
    for line in (PROGRAMS / "isa/instructions.txt").read_text().splitlines():
        if found := re.match(r"(\d+)(?:-(\d+))? (.*)", line):
            if int(found[1]) <= arch <= int(found[2] or arch):
                parts = re.split(r"<(.*?)>", found[3])
                choices = [part.split("|") if i % 2 else [part] for i, part in enumerate(parts)]
                yield from map("".join, itertools.product(*choices))


def register_bits(letter, statement):
    """0 for a predicate."""
    types = re.findall(r"\.(?:pred|(?:[subf]|bf|tf)(\d+)(x2)?)\b", statement.split()[0])
    if letter not in "tu":
        return BITS.get(letter, 0)
    bits, pair = types[0 if letter == "u" else -1]
    return max(int(bits) * (2 if pair else 1), 16) if bits else 0


def block(statement, source, offsets):
    """The statement between loads of its sources and stores of its results."""
    before, after = [], []

    def operand(found):
        name, bits = f"v{len(before)}", register_bits(found[2], statement)
        at = 16 * (next(offsets) % 250)
        if bits:
            declare = f".reg .b{bits} {name};"
            load = source.format(bits=bits, name=name, at=at)
            store = f"st.volatile.global.b{bits} [data+{at}], {name};"
        else:
            declare = f".reg .pred {name};"
            load = source.format(bits=32, name="tmp", at=at) + f" setp.ne.b32 {name}, tmp, 0;"
            store = f"@{name} st.volatile.global.b32 [data+{at}], 1;"
        before.append(declare + load * (found[1] == "%"))
        after.append(store * (found[1] == "="))
        return name

    text = re.sub(r"([%=])([phrdqtu])\b", operand, statement)
    return " ".join(["{", *before, text + ";", *after, "}"])


def make_module(arch):
    lines = [f".version 9.0 .target {target(arch)} .address_size 64"]
    every = list(statements(arch))
    for source, first in itertools.product(SOURCES, range(0, len(every), STATEMENTS_PER_KERNEL)):
        offsets = itertools.count()
        lines += [
            f".entry k{len(lines)}(.param .u64 out, .param .align 16 .b8 in[4000]) {{",
            ".reg .b64 data; .reg .b32 tmp; ld.param.u64 data, [out];",
            "mov.u32 tmp, %tid.x; mad.wide.u32 data, tmp, 4096, data;",
            *(block(s, source, offsets) for s in every[first : first + STATEMENTS_PER_KERNEL]),
            "}",
        ]
    return "\n".join(lines) + "\n"
