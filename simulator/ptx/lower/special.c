/* Special registers. A launch without clusters is one whose clusters hold a block each. */
#include "base/text.h"
#include "simulator/ptx/lower/lowering.h"

static const struct special {
    const char *name; /* one that ends with a dot takes x, y or z; one with a star, anything */
    enum { FROM_WARP, FROM_LAUNCH, FIXED } kind;
    unsigned value;
} specials[] = {
    {"%tid.", FROM_WARP, IR_THREAD_INDEX},
    {"%ctaid.", FROM_WARP, IR_BLOCK_INDEX},
    {"%ntid.", FROM_LAUNCH, IR_BLOCK_SIZE},
    {"%nctaid.", FROM_LAUNCH, IR_GRID_SIZE},
    {"%clusterid.", FROM_WARP, IR_BLOCK_INDEX},
    {"%nclusterid.", FROM_LAUNCH, IR_GRID_SIZE},
    {"%laneid", FROM_WARP, IR_LANE},
    {"%lanemask_eq", FROM_WARP, IR_LANES_EQUAL},
    {"%lanemask_lt", FROM_WARP, IR_LANES_BELOW},
    {"%lanemask_le", FROM_WARP, IR_LANES_UP_TO},
    {"%lanemask_gt", FROM_WARP, IR_LANES_ABOVE},
    {"%lanemask_ge", FROM_WARP, IR_LANES_FROM},
    {"%warpid", FROM_WARP, IR_WARP},
    {"%smid", FROM_WARP, IR_MULTIPROCESSOR},
    {"%nsmid", FROM_LAUNCH, IR_MULTIPROCESSORS},
    {"%dynamic_smem_size", FROM_LAUNCH, IR_DYNAMIC_SHARED_BYTES},
    {"%total_smem_size", FROM_LAUNCH, IR_SHARED_BYTES},
    {"%envreg1", FROM_LAUNCH, IR_WORKSPACE_HIGH_WORD},
    {"%clock", FROM_WARP, IR_CLOCK},
    {"%clock64", FROM_WARP, IR_CLOCK},
    {"%clock_hi", FROM_WARP, IR_CLOCK_HIGH_WORD},
    {"%globaltimer", FROM_WARP, IR_CLOCK},
    {"%globaltimer_lo", FROM_WARP, IR_CLOCK},
    {"%globaltimer_hi", FROM_WARP, IR_CLOCK_HIGH_WORD},
    {"%envreg*", FIXED, 0},
    {"%gridid", FIXED, 1},
    {"%nwarpid", FIXED, 64},
    {"%cluster_ctaid.", FIXED, 0},
    {"%cluster_nctaid.", FIXED, 1},
    {"%cluster_ctarank", FIXED, 0},
    {"%cluster_nctarank", FIXED, 1},
    {"%is_explicit_cluster", FIXED, 0},
    {"%reserved_smem_offset_end", FIXED, RESERVED_SHARED_BYTES},
    {"%reserved_smem_offset_cap", FIXED, RESERVED_SHARED_BYTES},
    {"%reserved_smem_offset_*", FIXED, 0},
};

static bool matches(const char *pattern, const char *name, unsigned *dimension)
{
    size_t length = strcspn(pattern, "*");
    const char *rest = name + length;

    if (strncmp(pattern, name, length) != 0)
        return false;
    if (pattern[length - 1] != '.')
        return pattern[length] == '*' || !*rest;
    *dimension = *rest - 'x';
    return *dimension < 3 && !rest[1];
}

ir_value read_special(struct lowering *lowering, const char *name, enum ir_width width)
{
    const struct special *special = specials;
    unsigned dimension = 0;

    lowering->missing = name;
    while (!matches(special->name, name, &dimension))
        expect(lowering, ++special < specials + COUNT_OF(specials));
    expect(lowering, special->kind == FIXED || width != IR_WIDTH_PREDICATE);
    lowering->missing = NULL;
    if (special->kind == FIXED)
        return ir_literal(lowering->ir, width, special->value);
    if (special->kind == FROM_LAUNCH)
        return ir_launch_value(lowering->ir, width, special->value + dimension);
    return ir_read_special(lowering->ir, width, special->value + dimension);
}
