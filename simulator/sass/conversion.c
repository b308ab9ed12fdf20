/* Conversions between types, and those that pack two results into one register. */
#include "simulator/sass/lowering.h"

void sass_convert(struct sass *sass)
{
    const struct isa_instruction *instruction = &sass->instruction;
    struct ir_instruction form = {IR_CONVERT, sass_type(sass, instruction->type),
                                  sass_type(sass, instruction->source_type), sass_rounding(sass),
                                  sass_flags(sass)};

    /* .NTZ makes a NaN 0, which compilers ask for wherever the IR's conversion does so. */
    take(sass, MOD_NTZ);
    if (instruction->opcode == OP_FRND)
        form.flags |= IR_TO_WHOLE;
    put(sass, 0, ir_convert(sass->ir, form, get_source(sass, 1, form.source_type)));
}

static enum ir_type pair_of(struct sass *sass, unsigned modifier)
{
    static const enum ir_type pairs[ISA_MODIFIER_COUNT] = {
        [MOD_F16] = IR_F16X2,   [MOD_BF16] = IR_BF16X2, [MOD_E4M3] = IR_E4M3X2,
        [MOD_E5M2] = IR_E5M2X2, [MOD_E2M1] = IR_E2M1X2, [MOD_E2M3] = IR_E2M3X2,
        [MOD_E3M2] = IR_E3M2X2, [MOD_E8] = IR_UE8M0X2};

    require(sass, pairs[modifier] != IR_NO_TYPE);
    return pairs[modifier];
}

/* Shifts the last source in above `bits` bits of a result. */
static ir_value merge(struct sass *sass, ir_value result, unsigned bits)
{
    struct ir_builder *ir = sass->ir;
    ir_value above = ir_binary(ir, IR_SHL, IR_U32, get_source(sass, 3, IR_U32), ir_u32(ir, bits));

    return ir_binary(ir, IR_OR, IR_U32, result, above);
}

void sass_pack_floats(struct sass *sass)
{
    const struct isa_instruction *instruction = &sass->instruction;
    unsigned operation = instruction->operation;
    bool takes_two = operation == MOD_PACK_AB || operation == MOD_PACK_AB_MERGE_C;
    bool unpacks = operation == MOD_UNPACK_B || operation == MOD_UNPACK_B_MERGE_C;
    bool merges = operation == MOD_MERGE_C || operation == MOD_PACK_AB_MERGE_C ||
                  operation == MOD_UNPACK_B_MERGE_C;
    const struct ir_instruction form = {
        takes_two ? IR_CONVERT_PAIR : IR_CONVERT,
        (takes_two || unpacks ? pair_of : sass_type)(sass, instruction->type),
        (unpacks ? pair_of : sass_type)(sass, instruction->source_type), sass_rounding(sass),
        sass_flags(sass)};
    ir_value b = get_source(sass, 2, form.source_type);
    ir_value result = takes_two
                          ? ir_compute(sass->ir, &form, IR_VALUES(get_source(sass, 1, IR_F32), b))
                          : ir_compute(sass->ir, &form, IR_VALUES(b));

    put(sass, 0, merges ? merge(sass, result, ir_types[form.type].bits) : result);
}

static void put_packed(struct sass *sass, ir_value upper, ir_value lower)
{
    put(sass, 0,
        ir_compute(sass->ir, IR_FORM(IR_PACK_INTEGERS, sass_type(sass, sass->instruction.type)),
                   IR_VALUES(upper, lower, get_source(sass, 3, IR_U32))));
}

void sass_pack_integers(struct sass *sass)
{
    ir_value upper = get_word(sass, 1, 0);

    require(sass, take(sass, MOD_SAT));
    take(sass, MOD_BITS24); /* of the last source, which is what is left above two nibbles */
    put_packed(sass, upper, get_word(sass, 2, 0));
}

void sass_pack_as_bytes(struct sass *sass)
{
    const struct ir_instruction form = {IR_CONVERT, IR_S32, IR_F32, sass_rounding(sass)};
    bool rectifies = take(sass, MOD_RELU);
    ir_value words[2];

    take(sass, MOD_NTZ);
    for (unsigned i = 0; i < 2; i++) {
        words[i] = ir_compute(sass->ir, &form, IR_VALUES(get_source(sass, 1 + i, IR_F32)));
        if (rectifies)
            words[i] = ir_binary(sass->ir, IR_MAX, IR_S32, words[i], ir_u32(sass->ir, 0));
    }
    put_packed(sass, words[0], words[1]);
}
