/*
 * For the files named *_vector.c, which are compiled once for each set of vector instructions: the
 * few steps that compilers do not vectorize by themselves.
 */
#pragma once

#include "simulator/lanes/lanes.h"

#ifdef __SSE2__
#include <immintrin.h>
#endif

/* Each build gives its tables its own suffix. */
#if defined(LANES_AVX2)
#define PER_BUILD(name) name##_avx2
#else
#define PER_BUILD(name) name##_portable
#endif

#define INLINE static inline __attribute__((always_inline))
#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)

/* A loop over the lanes, in which no lane depends on another. */
#ifdef __clang__
#define all_lanes(lane) for (unsigned lane = 0; lane < WARP_LANES; lane++)
#else
#define all_lanes(lane) _Pragma("GCC ivdep") for (unsigned lane = 0; lane < WARP_LANES; lane++)
#endif

/* Shifting by the lane would be plainer, but older vector units cannot. */
static const uint32_t lane_bits[WARP_LANES] __attribute__((aligned(64), unused)) = {
    1U << 0,  1U << 1,  1U << 2,  1U << 3,  1U << 4,  1U << 5,  1U << 6,  1U << 7,
    1U << 8,  1U << 9,  1U << 10, 1U << 11, 1U << 12, 1U << 13, 1U << 14, 1U << 15,
    1U << 16, 1U << 17, 1U << 18, 1U << 19, 1U << 20, 1U << 21, 1U << 22, 1U << 23,
    1U << 24, 1U << 25, 1U << 26, 1U << 27, 1U << 28, 1U << 29, 1U << 30, 1U << 31,
};

/* From lanes that hold 0 or -1, to a bit each. */
INLINE uint32_t lanes_to_mask(const int32_t *truths)
{
    uint32_t mask = 0;

#if defined(LANES_AVX2)
    for (unsigned i = 0; i < WARP_LANES; i += 8)
        mask |= (uint32_t)_mm256_movemask_ps(_mm256_loadu_ps((const float *)truths + i)) << i;
#elif defined(__SSE2__)
    for (unsigned i = 0; i < WARP_LANES; i += 4)
        mask |= (uint32_t)_mm_movemask_ps(_mm_loadu_ps((const float *)truths + i)) << i;
#else
    for (unsigned i = 0; i < WARP_LANES; i++)
        mask |= truths[i] & lane_bits[i];
#endif
    return mask;
}

/* The lanes for which a condition on `lane` holds. */
#define lanes_where(lane, condition)      \
    __extension__({                       \
        int32_t truths_[WARP_LANES];      \
        all_lanes (lane)                  \
            truths_[lane] = -(condition); \
        lanes_to_mask(truths_);           \
    })

INLINE bool has_nan(const float *row)
{
#if defined(LANES_AVX2)
    const __m256_u *parts = (const __m256_u *)row;

    return _mm256_movemask_ps(_mm256_or_ps(_mm256_cmp_ps(parts[0], parts[1], _CMP_UNORD_Q),
                                           _mm256_cmp_ps(parts[2], parts[3], _CMP_UNORD_Q)));
#else
    return lanes_where(lane, __builtin_isnan(row[lane]) != 0);
#endif
}

INLINE uint32_t count_ones(uint32_t x)
{
    x -= x >> 1 & 0x55555555;
    x = (x & 0x33333333) + (x >> 2 & 0x33333333);
    return ((x + (x >> 4)) & 0x0f0f0f0f) * 0x01010101 >> 24;
}

INLINE void gather_words(uint32_t *row, const uint8_t *origin, const int32_t *offsets)
{
#if defined(LANES_AVX2)
    for (unsigned i = 0; i < WARP_LANES; i += 8)
        _mm256_storeu_si256(
            (__m256i *)(row + i),
            _mm256_i32gather_epi32((const int *)origin,
                                   _mm256_loadu_si256((const __m256i *)(offsets + i)), 1));
#else
    for (unsigned i = 0; i < WARP_LANES; i++)
        memcpy(&row[i], origin + offsets[i], sizeof *row);
#endif
}

/* Four neighbouring words for each lane, into four rows. Transposing beats four gathers. */
INLINE void gather_quads(uint32_t *const rows[4], const uint8_t *origin, const int32_t *offsets)
{
#if defined(__SSE2__)
    for (unsigned i = 0; i < WARP_LANES; i += 4) {
        __m128 quads[4];

        for (unsigned k = 0; k < 4; k++)
            quads[k] = _mm_loadu_ps((const float *)(origin + offsets[i + k]));
        _MM_TRANSPOSE4_PS(quads[0], quads[1], quads[2], quads[3]);
        for (unsigned k = 0; k < 4; k++)
            _mm_storeu_ps((float *)rows[k] + i, quads[k]);
    }
#else
    for (unsigned k = 0; k < 4; k++)
        gather_words(rows[k], origin + k * sizeof(uint32_t), offsets);
#endif
}

/* The reverse, for the lanes of a mask. */
INLINE void scatter_quads(uint8_t *origin, const int32_t *offsets, uint32_t *const rows[4],
                          uint32_t mask)
{
    uint32_t quads[WARP_LANES][4];

    all_lanes (lane)
        for (unsigned k = 0; k < 4; k++)
            quads[lane][k] = rows[k][lane];
    each_lane (lane, mask)
        memcpy(origin + offsets[lane], quads[lane], sizeof quads[lane]);
}

/* row[lane] = table[indices[lane]], for a table of 32 words that is not `row`. */
INLINE void permute_words(uint32_t *row, const void *table, const int32_t *indices)
{
    int32_t offsets[WARP_LANES];

    all_lanes (lane)
        offsets[lane] = indices[lane] * 4;
    gather_words(row, table, offsets);
}

INLINE void blend_words(uint32_t *into, const uint32_t *from, uint32_t mask)
{
    all_lanes (lane) {
        uint32_t taken = -(uint32_t)((mask & lane_bits[lane]) != 0);

        into[lane] = (from[lane] & taken) | (into[lane] & ~taken);
    }
}
