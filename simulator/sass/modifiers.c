/* The modifiers that many instructions share. */
#include "simulator/sass/lowering.h"

enum ir_type sass_type(struct sass *sass, unsigned modifier)
{
    static const enum ir_type types[ISA_MODIFIER_COUNT] = {
        [MOD_U4] = IR_U4,       [MOD_S4] = IR_S4,         [MOD_U8] = IR_U8,
        [MOD_S8] = IR_S8,       [MOD_U16] = IR_U16,       [MOD_S16] = IR_S16,
        [MOD_U32] = IR_U32,     [MOD_S32] = IR_S32,       [MOD_B32] = IR_U32,
        [MOD_U64] = IR_U64,     [MOD_S64] = IR_S64,       [MOD_B64] = IR_U64,
        [MOD_B128] = IR_B128,   [MOD_U16X2] = IR_U16X2,   [MOD_S16X2] = IR_S16X2,
        [MOD_B16X2] = IR_U16X2, [MOD_F16] = IR_F16,       [MOD_BF16] = IR_BF16,
        [MOD_F16X2] = IR_F16X2, [MOD_BF16X2] = IR_BF16X2, [MOD_F16_V2] = IR_F16X2,
        [MOD_TF32] = IR_TF32,   [MOD_F32] = IR_F32,       [MOD_BF16_V2] = IR_BF16X2,
        [MOD_F64] = IR_F64,     [MOD_E4M3] = IR_E4M3,     [MOD_E5M2] = IR_E5M2,
    };

    require(sass, types[modifier] != IR_NO_TYPE);
    return types[modifier];
}

enum ir_rounding sass_rounding(const struct sass *sass)
{
    switch (sass->instruction.rounding) {
    case MOD_RZ:
        return IR_TOWARD_ZERO;
    case MOD_RM:
        return IR_DOWNWARD;
    case MOD_RP:
        return IR_UPWARD;
    default:
        return IR_TO_NEAREST_EVEN;
    }
}

uint32_t sass_flags(struct sass *sass)
{
    static const struct {
        enum isa_modifier modifier;
        enum ir_flag flag;
    } flags[] = {{MOD_FTZ, IR_FLUSH},        {MOD_SAT, IR_SATURATE}, {MOD_RELU, IR_RELU},
                 {MOD_SATFINITE, IR_FINITE}, {MOD_NAN, IR_KEEP_NAN}, {MOD_XORSIGN, IR_XOR_SIGNS}};
    uint32_t found = 0;

    for (size_t i = 0; i < COUNT_OF(flags); i++)
        if (take(sass, flags[i].modifier))
            found |= flags[i].flag;
    return found;
}

unsigned sass_relation(struct sass *sass)
{
    /* In this order, a comparison's position is its set of outcomes. */
    static const enum isa_modifier comparisons[] = {
        MOD_F,   MOD_LT,  MOD_EQ,  MOD_LE,  MOD_GT,  MOD_NE,  MOD_GE,  MOD_NUM,
        MOD_NAN, MOD_LTU, MOD_EQU, MOD_LEU, MOD_GTU, MOD_NEU, MOD_GEU, MOD_T};
    unsigned outcomes = 0;

    while (comparisons[outcomes] != sass->instruction.comparison)
        require(sass, ++outcomes < COUNT_OF(comparisons));
    return outcomes;
}

ir_value sass_combine(struct sass *sass, ir_value truth, unsigned position)
{
    static const enum ir_opcode opcodes[ISA_MODIFIER_COUNT] = {
        [MOD_AND] = IR_AND, [MOD_OR] = IR_OR, [MOD_XOR] = IR_XOR};
    enum ir_opcode opcode = opcodes[sass->instruction.boolean];

    require(sass, opcode != IR_NOP);
    return ir_binary(sass->ir, opcode, IR_PRED, truth, get_predicate(sass, position));
}

void sass_put_comparison(struct sass *sass, ir_value truth, ir_value second)
{
    enum { FIRST, SECOND, JOINED = 4 };

    if (is_unused(sass, SECOND))
        second = IR_NONE;
    else
        second = sass_combine(sass, second == IR_NONE ? ir_not(sass->ir, truth) : second, JOINED);
    put_both(sass, FIRST, sass_combine(sass, truth, JOINED), SECOND, second);
}
