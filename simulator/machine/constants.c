/* The values that hold throughout a launch. */
#include "simulator/machine/machine.h"

uint32_t launch_value(const struct run *run, enum ir_launch_value which)
{
    const struct sim_launch *launch = run->launch;

    if (which < IR_GRID_SIZE)
        return launch->block[which - IR_BLOCK_SIZE];
    if (which < IR_MULTIPROCESSORS)
        return launch->grid[which - IR_GRID_SIZE];
    if (which >= IR_GRID_SIZE_IN_CLUSTERS)
        return run->grid[which - IR_GRID_SIZE_IN_CLUSTERS];
    if (which >= IR_CLUSTER_SIZE_RECIPROCAL)
        return float_to_bits(1 / (float)run->cluster[which - IR_CLUSTER_SIZE_RECIPROCAL]);
    if (which >= IR_CLUSTER_SIZE)
        return run->cluster[which - IR_CLUSTER_SIZE];
    switch (which) {
    case IR_HAS_CLUSTERS:
        return run->has_clusters;
    case IR_CLUSTER_BLOCKS:
        return run->cluster_blocks;
    case IR_MULTIPROCESSORS:
        return MAX(launch->multiprocessors, 1);
    case IR_DYNAMIC_SHARED_BYTES:
        return launch->dynamic_shared_bytes;
    case IR_SHARED_BYTES:
        return run->kernel->shared_bytes + launch->dynamic_shared_bytes;
    default:
        return launch->cooperative ? GRID_WORKSPACE >> 32 : 0;
    }
}

static uint64_t constant_value(const struct run *run, const struct ir_constant *constant)
{
    uint64_t value = 0;

    if (constant->kind == IR_PARAMETER)
        memcpy(&value, (const uint8_t *)run->launch->parameters + constant->index, constant->bytes);
    else if (constant->kind == IR_VARIABLE_ADDRESS)
        value = run->variable_addresses[constant->index];
    else if (constant->kind == IR_LAUNCH_VALUE)
        value = launch_value(run, constant->index);
    value += constant->addend;
    return constant->is_high_word ? value >> 32 : value;
}

void constant_fill(const struct run *run, const struct ir_constant *constant, void *row)
{
    uint64_t value = constant_value(run, constant);

    if (constant->width == IR_WIDTH_PREDICATE)
        *(uint32_t *)row = value;
    else if (constant->width == IR_WIDTH_32)
        for (unsigned lane = 0; lane < WARP_LANES; lane++)
            ((uint32_t *)row)[lane] = value;
    else
        for (unsigned lane = 0; lane < WARP_LANES; lane++)
            ((uint64_t *)row)[lane] = value;
}
