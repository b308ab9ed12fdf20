/* Hopper's products, which four warps compute together. */
#include "simulator/sass/lowering.h"

enum { D, A, DESCRIPTORS, C, ADDS_C };

/* A warp's products are done at once, but it may not go on until the whole group's are. */
void sass_wait_for_group(struct sass *sass)
{
    struct ir_builder *ir = sass->ir;

    if (sass->instruction.operation != MOD_DEPBAR)
        return;

    ir_value group =
        ir_shift_right(ir, ir_read_special(ir, IR_WIDTH_32, IR_WARP), __builtin_ctz(GROUP_WARPS));
    ir_value number = ir_binary(ir, IR_ADD, IR_U32, group, ir_u32(ir, FIRST_GROUP_BARRIER));

    ir_emit(ir, IR_FORM(IR_BARRIER, .barrier = IR_BARRIER_OF_GROUP), IR_NO_VALUES,
            IR_VALUES(number, ir_u32(ir, GROUP_WARPS * WARP_LANES)));
}

static const struct ir_group_product *describe_product(struct sass *sass)
{
    const struct isa_instruction *instruction = &sass->instruction;
    struct ir_group_product *product = ir_new(sass->ir, struct ir_group_product, 1);
    bool negates_a = take(sass, MOD_NEG_A) || sass->operands[A].negate;

    *product = (struct ir_group_product){
        .a = {sass_type(sass, instruction->source_type), take(sass, MOD_TRANSPOSE_A),
              sass->operands[A].kind != ISA_ABSENT},
        .b = {sass_type(sass, instruction->source_type2), take(sass, MOD_TRANSPOSE_B)},
        .columns = instruction->columns,
        .is_negated = negates_a != take(sass, MOD_NEG_B),
    };
    require(sass, ir_type_bytes(product->a.type) == sizeof(uint16_t) ||
                      !(product->a.is_transposed || product->b.is_transposed));
    return product;
}

/* Four uniform registers hold A's descriptor and then B's, even where A needs none. */
void sass_multiply_in_group(struct sass *sass)
{
    const struct ir_instruction form = {IR_GROUP_MULTIPLY, sass_type(sass, sass->instruction.type),
                                        .flags = sass_flags(sass),
                                        .group_product = describe_product(sass)};
    unsigned descriptors = sass->operands[DESCRIPTORS].uniform;
    unsigned sums = form.group_product->columns / 2 * ir_type_bytes(form.type) / WORD_BYTES;
    ir_value results[IR_MAX_RESULTS], sources[GROUP_SUMS + IR_MAX_RESULTS + GROUP_A_REGISTERS];
    unsigned count = GROUP_SUMS;

    require(sass, sums && sums <= IR_MAX_RESULTS && form.group_product->columns <= 256);
    sources[GROUP_B] = get_pair(sass, FILE_UNIFORM, descriptors + 2);
    sources[GROUP_ADDS_C] = get_predicate(sass, ADDS_C);
    for (unsigned i = 0; i < sums; i++)
        sources[count++] = get_word(sass, C, i);
    if (form.group_product->a.is_in_registers)
        for (unsigned i = 0; i < GROUP_A_REGISTERS; i++)
            sources[count++] = get_word(sass, A, i);
    else
        sources[count++] = get_pair(sass, FILE_UNIFORM, descriptors);
    for (unsigned i = 0; i < sums; i++)
        results[i] = result_word(sass, D, i);
    ir_emit(sass->ir, &form, (struct ir_values){results, sums}, (struct ir_values){sources, count});
}
