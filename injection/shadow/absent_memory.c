#include "injection/shadow/absent_memory.h"

#include <string.h>

#include "injection/shadow/budget.h"

/* Variables lie above the addresses of any GPU. The high bits number them. */
#define VARIABLES_START (1ULL << 52)
/* What an address that is in no known allocation is taken to lie in. */
#define WINDOW_BYTES (4 * GIB)

/* Memory may come from where no callback shows it, such as a graph or another process. */
static bool locate(void *context, uint64_t address, uint64_t *base, uint64_t *bytes)
{
    const struct snapshot *snapshot = context;
    uint64_t start = address / WINDOW_BYTES * WINDOW_BYTES, end = start + WINDOW_BYTES;

    array_each (known, &snapshot->allocations) {
        if (address - known->base < known->bytes) {
            *base = known->base;
            *bytes = known->bytes;
            return true;
        }
        if (known->base < address)
            start = MAX(start, known->base + known->bytes);
        else
            end = MIN(end, known->base);
    }
    *base = start;
    *bytes = end - start;
    return address >= WINDOW_BYTES;
}

static bool refuse_read(void *context, uint64_t address, void *into, size_t bytes)
{
    (void)context, (void)address, (void)into, (void)bytes;
    return false;
}

static bool read_zeros(void *context, uint64_t address, void *into, size_t bytes)
{
    (void)context, (void)address;
    memset(into, 0, bytes);
    return true;
}

static bool is_pinned(void *context, uint64_t base)
{
    const struct snapshot *snapshot = context;

    array_each (known, &snapshot->allocations)
        if (known->base == base)
            return known->is_pinned && !snapshot->device->is_integrated;
    return false;
}

struct sim_memory *absent_memory_open(const struct snapshot *snapshot, struct sim_module *module,
                                      bool reads_zeros)
{
    for (size_t i = 0; i < sim_module_variable_count(module); i++)
        sim_module_place_variable(module, i, VARIABLES_START + i * WINDOW_BYTES);
    return sim_memory_create_on_demand(
        &(struct sim_memory_source){locate, reads_zeros ? read_zeros : refuse_read,
                                    (void *)snapshot, SHADOW_MEMORY_LIMIT_BYTES, is_pinned});
}
