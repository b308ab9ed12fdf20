/* Ways to lay out the rows of an array, which the simulator tests and reports draw. */
#pragma once

#include <stdint.h>

/*
 * Each row grows by `pad_bytes`, which is negative where a pad is taken away. Then the index of
 * each chunk within its row is XORed with `row / rows_per_phase % phases`.
 */
struct tile_layout {
    uint32_t row_bytes; /* as the array is now */
    int32_t pad_bytes;
    uint32_t chunk_bytes, rows_per_phase, phases; /* powers of two; zeros without a swizzle */
};

/* Where the byte that is now `offset` from the array's start would lie. */
static inline uint32_t tile_place(const struct tile_layout *layout, uint32_t offset)
{
    uint32_t row = offset / layout->row_bytes, column = offset % layout->row_bytes;

    if (layout->phases)
        column ^= (row / layout->rows_per_phase & (layout->phases - 1)) * layout->chunk_bytes;
    return row * (layout->row_bytes + layout->pad_bytes) + column;
}

/* A stretch of shared memory that is accessed as one array. */
struct tile {
    uint32_t start, bytes;
    uint32_t row_bytes;    /* 0 where its accesses show no rows */
    uint32_t access_bytes; /* of the widest, which a layout must keep whole and aligned */
};
