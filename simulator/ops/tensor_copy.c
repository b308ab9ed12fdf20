/*
 * cp.async.bulk.tensor: a box of a tensor moves to or from a tile of shared memory, row by row.
 * What lies outside the tensor is filled in on the way in, and dropped on the way out.
 */
#include "simulator/ops/bulk_copy.h"
#include "simulator/ops/formats.h"
#include "simulator/ops/handlers.h"
#include "simulator/ops/swizzle.h"
#include "simulator/tensor_map.h"

#define MAX_ROW_BYTES (256 * sizeof(double))
#define FILLING_NAN 0x7ff7 /* repeated, it is a NaN of every width */

struct box {
    struct bulk_copy copy;
    struct sim_tensor_map map;
    int32_t corner[SIM_TENSOR_RANK];
    uint32_t tile_address, row_bytes;
    /* The part of each row that lies within dimension 0. */
    uint32_t skipped_bytes, inner_bytes;
};

static uint32_t step_of(const struct sim_tensor_map *map, unsigned dimension)
{
    return 1 + low_bits(map->skipped_elements >> dimension * SIM_ELEMENT_STEP_BITS,
                        SIM_ELEMENT_STEP_BITS);
}

static uint32_t count_along(const struct sim_tensor_map *map, unsigned dimension)
{
    return map->last_in_box[dimension] / step_of(map, dimension) + 1;
}

static uint64_t stride_bytes(const struct sim_tensor_map *map, unsigned dimension)
{
    uint64_t high =
        low_bits(map->high_strides >> (dimension - 1) * SIM_HIGH_STRIDE_BITS, SIM_HIGH_STRIDE_BITS);

    return (high << 32 | map->low_strides[dimension - 1]) * SIM_TENSOR_UNIT_BYTES;
}

/* Of the inner part of the box's nth row. False if none of that row is in the tensor. */
static bool find_row(const struct box *box, uint32_t row, uint64_t *address)
{
    const struct sim_tensor_map *map = &box->map;

    *address = map->address + (uint64_t)MAX(box->corner[0], 0) * ir_type_bytes(box->copy.type);
    for (unsigned dimension = 1; dimension <= map->last_dimension; dimension++) {
        uint32_t count = count_along(map, dimension);
        int64_t index = box->corner[dimension] + (int64_t)(row % count * step_of(map, dimension));

        if (index < 0 || index > map->last_index[dimension])
            return false;
        *address += index * stride_bytes(map, dimension);
        row /= count;
    }
    return box->inner_bytes > 0;
}

static uint32_t place_in_tile(const struct box *box, uint32_t row, uint32_t byte)
{
    uint32_t address = box->tile_address + row * box->row_bytes + byte;

    return swizzle(address, SWIZZLE_PIECE_BYTES << box->map.swizzle, 0) - box->tile_address;
}

static void round_to_tf32(uint32_t *words, uint32_t count)
{
    const struct format *format = format_of(IR_TF32);
    unsigned dropped_bits = format_of(IR_F32)->fraction_bits - format->fraction_bits;

    for (uint32_t i = 0; i < count; i++)
        words[i] = format_encode(format, float_from_bits(words[i]), IR_TO_NEAREST_EVEN)
                   << dropped_bits;
}

static void load_row(const struct box *box, uint32_t row)
{
    uint32_t words[MAX_ROW_BYTES / WORD_BYTES];
    uint8_t *bytes = (uint8_t *)words;
    uint64_t address;
    bool is_inside = find_row(box, row, &address);

    if (!is_inside || box->inner_bytes < box->row_bytes)
        for (uint32_t i = 0; i < box->row_bytes / WORD_BYTES; i++)
            words[i] = box->map.fills_with_nan ? FILLING_NAN << 16 | FILLING_NAN : 0;
    if (is_inside)
        bulk_read_global(&box->copy, address, bytes + box->skipped_bytes, box->inner_bytes);
    if (op_counts_only(box->copy.op))
        return;
    if (is_inside && box->map.rounds_to_tf32)
        round_to_tf32(words + box->skipped_bytes / WORD_BYTES, box->inner_bytes / WORD_BYTES);
    for (unsigned i = 0; i < box->copy.tile_count; i++)
        for (uint32_t byte = 0; byte < box->row_bytes; byte += SWIZZLE_PIECE_BYTES)
            memcpy(box->copy.tiles[i] + place_in_tile(box, row, byte), bytes + byte,
                   SWIZZLE_PIECE_BYTES);
}

static void store_row(const struct box *box, uint32_t row)
{
    uint8_t bytes[MAX_ROW_BYTES];
    uint64_t address;

    if (!find_row(box, row, &address))
        return;
    for (uint32_t byte = 0; byte < box->row_bytes; byte += SWIZZLE_PIECE_BYTES)
        memcpy(bytes + byte, box->copy.tiles[0] + place_in_tile(box, row, byte),
               SWIZZLE_PIECE_BYTES);
    bulk_write_global(&box->copy, address, bytes + box->skipped_bytes, box->inner_bytes);
}

static void check_map(const struct box *box, bool holds, enum sim_outcome outcome, const char *why)
{
    if (!holds)
        warp_fault(box->copy.warp, box->copy.op, box->copy.lane, outcome, "%s", why);
}

static void read_map(struct box *box, uint64_t address)
{
    static const enum ir_type types[SIM_TENSOR_TYPE_COUNT] = {
        IR_U8, IR_U16, IR_U32, IR_S32, IR_U64, IR_S64, IR_F16, IR_F32, IR_F32, IR_F64, IR_BF16};
    const struct bulk_copy *copy = &box->copy;
    struct sim_tensor_map *map = &box->map;

    lane_read(copy->warp, copy->op, copy->lane, IR_GENERIC, address, map, sizeof *map, 1);
    check_map(box, map->type < SIM_TENSOR_TYPE_COUNT && !map->interleave, SIM_UNSUPPORTED,
              "the simulator does not support packed or interleaved tensors");
    box->copy.type = types[map->type];
    box->row_bytes = (map->last_in_box[0] + 1) * ir_type_bytes(copy->type);
    check_map(box, box->row_bytes % SIM_TENSOR_UNIT_BYTES == 0 && !(map->address % BULK_ALIGNMENT),
              SIM_TRAP, "its tensor map is not a valid one");
    check_map(box, map->last_dimension + 1 == op_instruction(copy->op)->access.elements, SIM_TRAP,
              "its tensor map has another number of dimensions");
    /* NVIDIA does not say where such rows go, but they are read from the same places. */
    if (op_counts_only(copy->op))
        map->swizzle = 0;
    check_map(box, !map->swizzle || box->row_bytes == (uint32_t)SWIZZLE_PIECE_BYTES << map->swizzle,
              SIM_UNSUPPORTED, "the simulator does not support a box narrower than its swizzle");
}

static void clip_rows(struct box *box)
{
    int64_t start = box->corner[0], first = MAX(start, 0);
    int64_t last = MIN(start + box->map.last_in_box[0], (int64_t)box->map.last_index[0]);

    if (first <= last) {
        box->skipped_bytes = (first - start) * ir_type_bytes(box->copy.type);
        box->inner_bytes = (last - first + 1) * ir_type_bytes(box->copy.type);
    }
}

void run_tensor_copy(struct warp *warp, const struct op *op)
{
    bool loads = op_instruction(op)->access.space == IR_SHARED;

    each_lane (lane, warp->mask) {
        struct box box = {{warp, op, lane},
                          .tile_address = op_u64(warp, op, loads ? BULK_TO : BULK_FROM)[lane]};
        uint64_t rows = 1;

        read_map(&box, op_u64(warp, op, loads ? BULK_FROM : BULK_TO)[lane]);
        for (unsigned dimension = 0; dimension <= box.map.last_dimension; dimension++) {
            box.corner[dimension] = op_u32(warp, op, BULK_SIZE_OR_COORDINATES + dimension)[lane];
            rows *= dimension ? count_along(&box.map, dimension) : 1;
        }
        clip_rows(&box);
        bulk_find_tiles(&box.copy, rows * box.row_bytes, SWIZZLE_LINE_BYTES);
        for (uint32_t row = 0; row < rows; row++)
            (loads ? load_row : store_row)(&box, row);
        if (loads)
            bulk_signal(&box.copy, rows * box.row_bytes);
    }
}
