/* Tensor copies and warp-group products spread a tile's rows over the banks in the same way. */
#pragma once

#include <stdint.h>

#define SWIZZLE_PIECE_BYTES 16
#define SWIZZLE_LINE_BYTES 128

/* Where a shared address moves to, in rows of 16 (which stay), 32, 64 or 128 bytes. */
static inline uint32_t swizzle(uint32_t address, uint32_t row_bytes, uint32_t first_line)
{
    uint32_t line = address / SWIZZLE_LINE_BYTES - first_line;

    return address ^ (line * SWIZZLE_PIECE_BYTES & (row_bytes - 1));
}
