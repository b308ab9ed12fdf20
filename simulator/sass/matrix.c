/* The instructions that move and multiply matrices, whose fragments are runs of registers. */
#include "simulator/sass/lowering.h"

#define MAX_MATRICES 4

static struct ir_instruction describe_move(struct sass *sass, enum ir_opcode opcode)
{
    const struct isa_instruction *instruction = &sass->instruction;
    unsigned count = instruction->width_bytes / WORD_BYTES;

    require(sass, instruction->type == MOD_B16 && count && count <= MAX_MATRICES);
    return (struct ir_instruction){opcode,
                                   .flags = instruction->shape == MOD_MT88 ? IR_TRANSPOSE : 0,
                                   .access = {.space = IR_SHARED, .elements = count}};
}

static ir_value row_address(struct sass *sass, unsigned position)
{
    return ir_whole_address(sass->ir, get_base(sass, position, IR_SHARED),
                            sass->operands[position].value);
}

void sass_load_matrices(struct sass *sass)
{
    const struct ir_instruction form = describe_move(sass, IR_MATRIX_LOAD);
    ir_value address = row_address(sass, 1), results[MAX_MATRICES];

    for (unsigned i = 0; i < form.access.elements; i++)
        results[i] = result_word(sass, 0, i);
    ir_emit(sass->ir, &form, (struct ir_values){results, form.access.elements}, IR_VALUES(address));
}

void sass_store_matrices(struct sass *sass)
{
    const struct ir_instruction form = describe_move(sass, IR_MATRIX_STORE);
    ir_value sources[1 + MAX_MATRICES] = {row_address(sass, 0)};

    for (unsigned i = 0; i < form.access.elements; i++)
        sources[1 + i] = get_word(sass, 1, i);
    ir_emit(sass->ir, &form, IR_NO_VALUES, (struct ir_values){sources, 1 + form.access.elements});
}

/* Four nibbles become four bytes. */
static ir_value spread_nibbles(struct ir_builder *ir, ir_value nibbles)
{
    ir_value even = ir_binary(ir, IR_AND, IR_U32, nibbles, ir_u32(ir, 0x0f0f));
    ir_value odd =
        ir_binary(ir, IR_AND, IR_U32, ir_shift_right(ir, nibbles, 4), ir_u32(ir, 0x0f0f));

    return ir_permute(ir, IR_BY_SELECTORS, even, odd, ir_u32(ir, 0x5140));
}

/* From the fragment of an 8 x 32 matrix of nibbles to that of the same matrix of bytes. */
static void widen_matrix(struct sass *sass)
{
    struct ir_builder *ir = sass->ir;
    ir_value nibbles = get_word(sass, 1, 0), lane = ir_read_special(ir, IR_WIDTH_32, IR_LANE);
    ir_value line = ir_binary(ir, IR_AND, IR_U32, lane, ir_u32(ir, -LANES_PER_LINE));
    ir_value owner = ir_binary(ir, IR_AND, IR_U32, ir_shift_right(ir, lane, 1), ir_u32(ir, 1));
    ir_value is_odd = ir_binary(ir, IR_AND, IR_U32, lane, ir_u32(ir, 1));
    ir_value shift = ir_binary(ir, IR_MUL, IR_U32, is_odd, ir_u32(ir, 16)), bytes[2];

    for (unsigned i = 0; i < 2; i++) {
        ir_value from =
            ir_operation(ir, IR_ADD3, IR_U32, IR_VALUES(line, owner, ir_u32(ir, 2 * i)));
        ir_value fetched =
            ir_compute(ir, IR_FORM(IR_SHUFFLE, .shuffle = IR_SHUFFLE_INDEX),
                       IR_VALUES(ir_u32(ir, ALL_LANES), nibbles, from, ir_u32(ir, WARP_LANES - 1)));

        bytes[i] = spread_nibbles(ir, ir_binary(ir, IR_SHR, IR_U32, fetched, shift));
    }
    put(sass, 0, ir_pack_words(ir, bytes[0], bytes[1]));
}

void sass_move_matrix(struct sass *sass)
{
    if (take(sass, MOD_U4TO8)) {
        widen_matrix(sass);
        return;
    }
    require(sass, sass->instruction.shape == MOD_MT88);
    put(sass, 0,
        ir_compute(sass->ir, IR_FORM(IR_MATRIX_TRANSPOSE), IR_VALUES(get_word(sass, 1, 0))));
}

/* ---- Products ---- */

struct matrix_shape sass_product_shape(const struct isa_instruction *instruction)
{
    static const struct {
        enum isa_modifier modifier;
        struct matrix_shape shape;
    } shapes[] = {
        {MOD_M8N8K4, {8, 8, 4}},       {MOD_M8N8K16, {8, 8, 16}},     {MOD_M8N8K32, {8, 8, 32}},
        {MOD_M8N8K128, {8, 8, 128}},   {MOD_M16N8K4, {16, 8, 4}},     {MOD_M16N8K8, {16, 8, 8}},
        {MOD_M16N8K16, {16, 8, 16}},   {MOD_M16N8K32, {16, 8, 32}},   {MOD_M16N8K64, {16, 8, 64}},
        {MOD_M16N8K128, {16, 8, 128}}, {MOD_M16N8K256, {16, 8, 256}},
    };

    for (size_t i = 0; i < COUNT_OF(shapes); i++)
        if (shapes[i].modifier == instruction->shape)
            return shapes[i].shape;
    return (struct matrix_shape){0};
}

static struct matrix_shape shape_of(struct sass *sass)
{
    struct matrix_shape shape = sass_product_shape(&sass->instruction);

    require(sass, shape.m);
    return shape;
}

/* False for a product that the simulator lacks: sparse, Volta's in steps, or under a condition. */
static bool describe_product(struct sass *sass, struct ir_product *product)
{
    enum { CONDITION = 4 };
    const struct isa_instruction *instruction = &sass->instruction;
    enum ir_type sums = sass_type(sass, instruction->type), a = IR_B1, b = IR_B1;

    if (instruction->opcode != OP_BMMA) {
        a = sass_type(sass, instruction->source_type);
        b = sass_type(sass, instruction->source_type2);
    }
    product->xors = instruction->operation == MOD_XOR;
    take(sass, MOD_POPC);
    return !isa_has(instruction, MOD_SP) && is_unused(sass, CONDITION) &&
           !sass->operands[CONDITION].complement &&
           (instruction->opcode != OP_HMMA || instruction->shape != MOD_M8N8K4) &&
           product_describe(product, shape_of(sass), (const enum ir_type[]){sums, a, b, sums});
}

/* Slicing may yet find that nothing needs the sums. */
static void leave_sums_unknown(struct sass *sass)
{
    struct matrix_shape shape = shape_of(sass);
    unsigned bits = shape.m * shape.n * ir_types[sass_type(sass, sass->instruction.type)].bits;
    unsigned count = MAX(bits / 32 / WARP_LANES, 2);
    ir_value results[IR_MAX_RESULTS];

    for (unsigned i = 0; i < count; i++)
        results[i] = result_word(sass, 0, i);
    sass_nothing(sass);
    ir_emit(sass->ir, IR_FORM(IR_UNSUPPORTED), (struct ir_values){results, count}, IR_NO_VALUES);
}

static ir_value get_double(struct sass *sass, unsigned position, unsigned element)
{
    struct ir_builder *ir = sass->ir;
    ir_value low = get_word(sass, position, 2 * element);
    ir_value value = ir_pack_words(ir, low, get_word(sass, position, 2 * element + 1));

    if (sass->operands[position].absolute)
        value = ir_unary(ir, IR_ABS, IR_F64, value);
    return sass->operands[position].negate ? ir_negate(ir, IR_F64, value) : value;
}

void sass_multiply_matrices(struct sass *sass)
{
    struct ir_builder *ir = sass->ir;
    struct ir_product *product = ir_new(ir, struct ir_product, 1);
    bool is_double = sass->instruction.opcode == OP_DMMA;
    ir_value results[IR_MAX_RESULTS], sources[IR_MAX_RESULTS];
    unsigned source_count = 0;

    if (!describe_product(sass, product)) {
        leave_sums_unknown(sass);
        return;
    }
    for (unsigned matrix = PRODUCT_A; matrix < PRODUCT_MATRICES; matrix++)
        for (unsigned i = 0; i < product->fragments[matrix].registers; i++) {
            require(sass, source_count < COUNT_OF(sources));
            sources[source_count++] = (is_double ? get_double : get_word)(sass, matrix, i);
        }

    unsigned count = product->fragments[PRODUCT_D].registers;

    for (unsigned i = 0; i < count; i++)
        results[i] = is_double ? ir_temporary(ir, IR_WIDTH_64) : result_word(sass, PRODUCT_D, i);
    ir_emit(ir,
            IR_FORM(IR_MATRIX_MULTIPLY, .rounding = sass_rounding(sass), .flags = sass_flags(sass),
                    .product = product),
            (struct ir_values){results, count}, (struct ir_values){sources, source_count});
    for (unsigned i = 0; is_double && i < count; i++) {
        ir_assign(ir, result_word(sass, PRODUCT_D, 2 * i), ir_low_word(ir, results[i]));
        ir_assign(ir, result_word(sass, PRODUCT_D, 2 * i + 1), ir_high_word(ir, results[i]));
    }
}
