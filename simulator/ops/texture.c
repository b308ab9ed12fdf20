/*
 * tex, suld and sust, on texture and surface objects. Their handle is the address of a struct
 * sim_texture. Hardware counts them apart from loads and stores, so they add only to the footprint.
 */
#include <math.h>

#include "simulator/ops/formats.h"
#include "simulator/ops/handlers.h"
#include "simulator/traffic/request.h"

#define WEIGHT_STEPS 256 /* hardware keeps eight bits of a filter's fractions */

enum { HANDLE, COORDINATES };

/* One lane's view of its texture. */
struct sampler {
    struct warp *warp;
    const struct op *op;
    unsigned lane;
    uint64_t handle, last_sector;
    struct sim_texture texture;
};

static void choose_lane(struct sampler *sampler, unsigned lane)
{
    const struct sim_texture *texture = &sampler->texture;
    uint64_t handle = op_u64(sampler->warp, sampler->op, op_source(sampler->op, HANDLE))[lane];

    sampler->lane = lane;
    if (handle && handle == sampler->handle)
        return;
    sampler->handle = handle;
    if (handle)
        lane_read(sampler->warp, sampler->op, lane, IR_GLOBAL, handle, &sampler->texture,
                  sizeof *texture, 1);
    if (!handle || texture->signature != SIM_TEXTURE_SIGNATURE || !texture->size[0] ||
        !texture->size[1] || !texture->size[2] || texture->channels - 1U >= IR_MAX_CHANNELS ||
        texture->channel_bytes - 1U >= IR_MAX_TEXEL_BYTES / IR_MAX_CHANNELS)
        warp_fault(sampler->warp, sampler->op, lane, SIM_ILLEGAL_ADDRESS,
                   "0x%llx is no texture or surface object", (unsigned long long)handle);
}

static uint32_t coordinate(const struct sampler *sampler, unsigned axis)
{
    const struct ir_fetch *fetch = &op_instruction(sampler->op)->fetch;

    return op_u32(sampler->warp, sampler->op,
                  op_source(sampler->op, COORDINATES + fetch->is_layered + axis))[sampler->lane];
}

static uint32_t layer_of(const struct sampler *sampler)
{
    const struct ir_fetch *fetch = &op_instruction(sampler->op)->fetch;

    return fetch->is_layered ? op_u32(sampler->warp, sampler->op,
                                      op_source(sampler->op, COORDINATES))[sampler->lane]
                             : 0;
}

/* place[0] is in bytes. */
static void move_texel(struct sampler *sampler, const int64_t place[3], void *data, uint32_t bytes,
                       bool stores)
{
    const struct sim_texture *texture = &sampler->texture;
    uint64_t row = (uint64_t)place[2] * texture->size[1] + place[1];
    uint64_t address = texture->address + row * texture->pitch_bytes + place[0];

    if (stores)
        lane_write(sampler->warp, sampler->op, sampler->lane, IR_GLOBAL, address, data, bytes,
                   bytes);
    else
        lane_read(sampler->warp, sampler->op, sampler->lane, IR_GLOBAL, address, data, bytes, 1);
    if (address / SECTOR_BYTES != sampler->last_sector)
        warp_count_bulk(sampler->warp, sampler->op, address, bytes);
    sampler->last_sector = address / SECTOR_BYTES;
}

/* ---- Textures ---- */

/* -1 for the border. */
static int64_t address_texel(enum sim_addressing addressing, int64_t index, int64_t size)
{
    if (index >= 0 && index < size)
        return index;

    int64_t phase = (index % (2 * size) + 2 * size) % (2 * size);

    switch (addressing) {
    case SIM_WRAP:
        return phase % size;
    case SIM_MIRROR:
        return phase < size ? phase : 2 * size - 1 - phase;
    case SIM_BORDER:
        return -1;
    default:
        return index < 0 ? 0 : size - 1;
    }
}

static uint32_t widen_channel(const struct sim_texture *texture, uint32_t bits)
{
    unsigned width = 8 * texture->channel_bytes;
    bool is_signed = texture->kind == SIM_SIGNED_CHANNELS;
    int64_t number = extend(bits, width, is_signed);

    if (texture->kind == SIM_FLOAT_CHANNELS)
        return width == 32 ? bits : float_to_bits((float)format_decode(format_of(IR_F16), bits));
    if (!texture->normalizes_values)
        return number;
    return float_to_bits(MAX((float)number / (float)low_bits(UINT64_MAX, width - is_signed), -1));
}

static void read_texel(struct sampler *sampler, const int64_t index[3], uint32_t *channels)
{
    const struct sim_texture *texture = &sampler->texture;
    uint32_t bytes = texture->channels * texture->channel_bytes;
    uint8_t data[IR_MAX_TEXEL_BYTES + sizeof(uint32_t)] = {0};
    int64_t place[3];

    for (unsigned axis = 0; axis < 3; axis++) {
        place[axis] = address_texel(texture->addressing[axis], index[axis], texture->size[axis]);
        if (place[axis] < 0) {
            memcpy(channels, texture->border, sizeof texture->border);
            return;
        }
    }
    place[0] *= bytes;
    move_texel(sampler, place, data, bytes, false);
    memset(channels, 0, IR_MAX_CHANNELS * sizeof *channels);
    for (unsigned i = 0; i < texture->channels; i++) {
        memcpy(&channels[i], data + i * texture->channel_bytes, sizeof *channels);
        channels[i] = widen_channel(texture, channels[i]);
    }
}

/* Weighs the texel at `index` and its neighbours above. */
static void filter(struct sampler *sampler, const int64_t index[3], const float fractions[3],
                   uint32_t *channels)
{
    const struct ir_fetch *fetch = &op_instruction(sampler->op)->fetch;
    double sums[IR_MAX_CHANNELS] = {0};

    for (unsigned corner = 0; corner < 1U << fetch->dimensions; corner++) {
        int64_t neighbour[3];
        double weight = 1;

        for (unsigned axis = 0; axis < 3; axis++) {
            neighbour[axis] = index[axis] + (corner >> axis & 1);
            weight *= corner >> axis & 1 ? fractions[axis] : 1 - fractions[axis];
        }
        if (weight == 0)
            continue;
        read_texel(sampler, neighbour, channels);
        for (unsigned i = 0; i < IR_MAX_CHANNELS; i++)
            sums[i] += weight * float_from_bits(channels[i]);
    }
    for (unsigned i = 0; i < IR_MAX_CHANNELS; i++)
        channels[i] = float_to_bits((float)sums[i]);
}

/* In texels, and small enough to be an integer. */
static double position_along(const struct sampler *sampler, unsigned axis)
{
    const struct sim_texture *texture = &sampler->texture;
    float position = float_from_bits(coordinate(sampler, axis));

    if (texture->normalizes_coordinates)
        position *= (float)texture->size[axis];
    return isnan(position) ? 0 : MAX(MIN(position, 0x1p40), -0x1p40);
}

static void sample(struct sampler *sampler, uint32_t *channels)
{
    const struct ir_fetch *fetch = &op_instruction(sampler->op)->fetch;
    const struct sim_texture *texture = &sampler->texture;
    bool filters = texture->filters && !fetch->has_integer_coordinates;
    int64_t index[3] = {0, 0, MIN(layer_of(sampler), texture->size[2] - 1)};
    float fractions[3] = {0};

    for (unsigned axis = 0; axis < fetch->dimensions; axis++) {
        double position = fetch->has_integer_coordinates ? (int32_t)coordinate(sampler, axis)
                                                         : position_along(sampler, axis);

        if (filters)
            position = floor((position - 0.5) * WEIGHT_STEPS + 0.5) / WEIGHT_STEPS;
        index[axis] = (int64_t)position;
        index[axis] -= (double)index[axis] > position;
        fractions[axis] = (float)(position - (double)index[axis]);
    }
    if (filters)
        filter(sampler, index, fractions, channels);
    else
        read_texel(sampler, index, channels);
}

void run_texture(struct warp *warp, const struct op *op)
{
    struct sampler sampler = {warp, op};

    each_lane (lane, warp->mask) {
        uint32_t channels[IR_MAX_CHANNELS];

        choose_lane(&sampler, lane);
        sample(&sampler, channels);
        for (unsigned i = 0; i < IR_MAX_CHANNELS; i++)
            op_u32(warp, op, i)[lane] = channels[i];
    }
}

/* ---- Surfaces ---- */

/* False where the access is left out. */
static bool place_on_surface(const struct sampler *sampler, uint32_t bytes, int64_t place[3])
{
    const struct ir_fetch *fetch = &op_instruction(sampler->op)->fetch;
    const struct sim_texture *texture = &sampler->texture;
    int64_t row_bytes = (int64_t)texture->size[0] * texture->channels * texture->channel_bytes;
    const int64_t last[3] = {row_bytes - bytes, texture->size[1] - 1, texture->size[2] - 1};

    place[1] = 0;
    place[2] = layer_of(sampler);
    for (unsigned axis = 0; axis < fetch->dimensions; axis++)
        place[axis] = (int32_t)coordinate(sampler, axis);
    for (unsigned axis = 0; axis < 3; axis++) {
        if (place[axis] >= 0 && place[axis] <= last[axis])
            continue;
        if (fetch->overrun == IR_OVERRUN_TRAPS)
            warp_fault(sampler->warp, sampler->op, sampler->lane, SIM_ILLEGAL_ADDRESS,
                       "coordinate %c, %lld, lies outside the surface", "xyz"[axis],
                       (long long)place[axis]);
        if (fetch->overrun == IR_OVERRUN_IS_ZERO)
            return false;
        place[axis] = MAX(MIN(place[axis], last[axis]), 0);
    }
    return true;
}

void run_surface(struct warp *warp, const struct op *op)
{
    const struct ir_fetch *fetch = &op_instruction(op)->fetch;
    bool stores = op_instruction(op)->opcode == IR_SURFACE_STORE;
    unsigned first_data = stores ? COORDINATES + fetch->is_layered + fetch->dimensions : 0;
    uint32_t size = fetch->element_bytes, pitch = MAX(size, WORD_BYTES);
    struct sampler sampler = {warp, op};

    each_lane (lane, warp->mask) {
        uint8_t data[IR_MAX_TEXEL_BYTES] = {0};
        int64_t place[3] = {0};

        choose_lane(&sampler, lane);
        for (unsigned i = 0; stores && i < fetch->elements; i++)
            memcpy(data + i * size, (uint8_t *)op_row(warp, op, first_data + i) + lane * pitch,
                   size);
        if (place_on_surface(&sampler, fetch->elements * size, place))
            move_texel(&sampler, place, data, fetch->elements * size, stores);
        for (unsigned i = 0; !stores && i < fetch->elements; i++)
            memcpy((uint8_t *)op_row(warp, op, first_data + i) + lane * pitch, data + i * size,
                   size);
    }
}
