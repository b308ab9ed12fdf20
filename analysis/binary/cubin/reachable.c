/*
 * Finds which of the functions behind a kernel can run. ptxas puts a copy of each function whose
 * address the kernel takes there, even if the kernel only stores that address.
 */
#include "analysis/binary/cubin/internal.h"
#include "analysis/binary/cubin/sass.h"

struct walk {
    struct function *functions;
    uint32_t count;
    uint32_t *queue, queued;
};

static void reach(struct walk *walk, uint32_t index)
{
    if (walk->functions[index].is_unreachable)
        walk->queue[walk->queued++] = index;
    walk->functions[index].is_unreachable = false;
}

/* The last function that starts at or before the offset. Its earlier aliases have no code. */
static uint32_t function_at(const struct walk *walk, uint64_t offset)
{
    uint32_t low = 0, high = walk->count;

    while (high - low > 1) {
        uint32_t middle = low + (high - low) / 2;

        if (walk->functions[middle].offset <= offset)
            low = middle;
        else
            high = middle;
    }
    return low;
}

/* False if the function calls through a pointer, and so may reach any other. */
static bool follow(struct walk *walk, uint32_t index, struct bytes code, unsigned arch)
{
    uint64_t end = index + 1 < walk->count ? walk->functions[index + 1].offset : code.size;

    for (size_t i = walk->functions[index].offset / SASS_INSTRUCTION_BYTES;
         i < end / SASS_INSTRUCTION_BYTES; i++) {
        struct sass_flow flow = sass_flow(sass_at(code, i), arch);

        if (flow.is_call && !flow.jumps)
            return false;
        if (flow.jumps)
            reach(walk, function_at(walk, (i + 1 + flow.distance) * SASS_INSTRUCTION_BYTES));
    }
    return true;
}

bool unit_find_reachable(struct cubin *cubin, const struct code_unit *unit)
{
    struct walk walk = {cubin->functions.items + unit->first_function, unit->function_count};
    bool calls_are_direct = true;

    if (walk.count < 2 || !walk.functions[0].is_kernel)
        return true;
    walk.queue = calloc(walk.count, sizeof *walk.queue);
    if (!walk.queue)
        return false;
    for (uint32_t i = 0; i < walk.count; i++)
        walk.functions[i].is_unreachable = true;
    reach(&walk, function_at(&walk, walk.functions[0].offset));
    for (uint32_t next = 0; calls_are_direct && next < walk.queued; next++)
        calls_are_direct = follow(&walk, walk.queue[next], unit->text->content, cubin->arch.number);
    for (uint32_t i = 0; !calls_are_direct && i < walk.count; i++)
        reach(&walk, i);
    free(walk.queue);
    return true;
}
