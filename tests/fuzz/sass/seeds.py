"""seeds.py DIRECTORY CUBIN...: writes the start of each function's code as a fuzzer's input."""

import struct
import sys
from pathlib import Path

EXECUTABLE = 4
MAX_BYTES = 4096

directory, *cubins = map(Path, sys.argv[1:])
for cubin in cubins:
    data = cubin.read_bytes()
    table, flags, entry_bytes, count = struct.unpack_from("<QI6xHH", data, 0x28)
    abi_version = data[8]
    arch = (flags >> 8 if abi_version >= 8 else flags) & 0xFF
    for index in range(count):
        kind, offset, size = struct.unpack_from("<8xQ8xQQ", data, table + index * entry_bytes)
        if kind & EXECUTABLE:
            code = data[offset : offset + min(size, MAX_BYTES)]
            (directory / f"{cubin.stem}.{index}").write_bytes(code + bytes([arch]))
