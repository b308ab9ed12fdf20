/* Special registers. A launch without clusters is one whose clusters hold a block each. */
#include "simulator/sass/lowering.h"

#define WARP_ID_SHIFT 8 /* within SR_VIRTID */

static const struct special {
    enum { NOT_KNOWN, FROM_WARP, FIXED } kind;
    uint32_t value;
} specials[SR_ZERO + 1] = {
    [SR_LANEID] = {FROM_WARP, IR_LANE},
    [SR_TID_X] = {FROM_WARP, IR_THREAD_INDEX},
    [SR_TID_Y] = {FROM_WARP, IR_THREAD_INDEX + 1},
    [SR_TID_Z] = {FROM_WARP, IR_THREAD_INDEX + 2},
    [SR_CTAID_X] = {FROM_WARP, IR_BLOCK_INDEX},
    [SR_CTAID_Y] = {FROM_WARP, IR_BLOCK_INDEX + 1},
    [SR_CTAID_Z] = {FROM_WARP, IR_BLOCK_INDEX + 2},
    [SR_EQMASK] = {FROM_WARP, IR_LANES_EQUAL},
    [SR_LTMASK] = {FROM_WARP, IR_LANES_BELOW},
    [SR_LEMASK] = {FROM_WARP, IR_LANES_UP_TO},
    [SR_GTMASK] = {FROM_WARP, IR_LANES_ABOVE},
    [SR_GEMASK] = {FROM_WARP, IR_LANES_FROM},
    [SR_VIRTUALSMID] = {FROM_WARP, IR_MULTIPROCESSOR},
    [SR_CLOCKLO] = {FROM_WARP, IR_CLOCK},
    [SR_CLOCKHI] = {FROM_WARP, IR_CLOCK_HIGH_WORD},
    [SR_GLOBALTIMERLO] = {FROM_WARP, IR_CLOCK},
    [SR_GLOBALTIMERHI] = {FROM_WARP, IR_CLOCK_HIGH_WORD},
    [SR_SWINHI] = {FIXED, SHARED_WINDOW >> 32},
    [SR_LWINHI] = {FIXED, LOCAL_WINDOW >> 32},
    [SR_LMEMHIOFF] = {FIXED, 0}, /* the lowest address that the stack may reach */
    [SR_CGA_SIZE] = {FIXED, 0},  /* it only chooses among copies of constants */
    [SR_ZERO] = {FIXED, 0},
};

static ir_value special_value(struct sass *sass, enum isa_special_register number,
                              enum ir_width width)
{
    struct ir_builder *ir = sass->ir;
    const struct special *special = &specials[number];

    if (special->kind == FROM_WARP)
        return ir_read_special(ir, width, special->value);
    if (special->kind == FIXED)
        return ir_literal(ir, width, special->value);
    require(sass, width == IR_WIDTH_32);
    if (number == SR_CGA_CTA_ID)
        return cluster_rank(sass);
    if (number == SR_VIRTID)
        return ir_binary(ir, IR_SHL, IR_U32, ir_read_special(ir, width, IR_WARP),
                         ir_u32(ir, WARP_ID_SHIFT));
    if (number == SR_SMEMSZ)
        return ir_binary(ir, IR_ADD, IR_U32, ir_launch_value(ir, width, IR_SHARED_BYTES),
                         ir_u32(ir, sass->code->arch < 80 ? 0 : RESERVED_SHARED_BYTES));
    return unknown_word(sass, "this special register");
}

void sass_read_special(struct sass *sass)
{
    enum ir_width width = sass->instruction.type == MOD_B64 ? IR_WIDTH_64 : IR_WIDTH_32;

    put(sass, 0, special_value(sass, sass->operands[1].number, width));
}
