/* Loads, stores, atomics and asynchronous copies. */
#include "simulator/sass/lowering.h"

#define MAX_WORDS 8
#define WORDS_IN_A_QUAD 4 /* a 256-bit access has two runs of registers */

static enum ir_space space_of(enum isa_opcode opcode)
{
    switch (opcode) {
    case OP_LDG:
    case OP_STG:
    case OP_ATOMG:
    case OP_RED: /* for a generic address, ptxas takes ATOM */
        return IR_GLOBAL;
    case OP_LDS:
    case OP_STS:
    case OP_ATOMS:
        return IR_SHARED;
    case OP_LDL:
    case OP_STL:
        return IR_LOCAL;
    default:
        return IR_GENERIC;
    }
}

static ir_value get_short_base(struct sass *sass, const struct isa_operand *address)
{
    struct ir_builder *ir = sass->ir;
    ir_value base = get_register(sass, FILE_GENERAL, address->number);

    base = ir_binary(ir, IR_SHL, IR_U32, base, ir_u32(ir, __builtin_ctz(address->scale ?: 1)));
    return ir_binary(ir, IR_ADD, IR_U32, base, get_register(sass, FILE_UNIFORM, address->uniform));
}

ir_value get_cluster_address(struct sass *sass, unsigned position)
{
    const struct isa_operand *address = &sass->operands[position];
    ir_value base = get_short_base(sass, address);

    return cluster_address(
        sass, ir_binary(sass->ir, IR_ADD, IR_U32, base, ir_u32(sass->ir, address->value)));
}

ir_value get_base(struct sass *sass, unsigned position, enum ir_space space)
{
    struct ir_builder *ir = sass->ir;
    const struct isa_operand *address = &sass->operands[position];

    require(sass, address->kind == ISA_ADDRESS);
    if (space == IR_SHARED)
        return own_shared_address(sass, get_short_base(sass, address));
    if (space == IR_LOCAL)
        return get_short_base(sass, address);

    ir_value base = get_register(sass, FILE_GENERAL, address->number);

    require(sass, take(sass, MOD_E));
    base = address->wide ? get_pair(sass, FILE_GENERAL, address->number)
                         : ir_resize(ir, IR_U64, IR_U32, base);
    return ir_binary(ir, IR_ADD, IR_U64, base, get_pair(sass, FILE_UNIFORM, address->uniform));
}

static int compare_offset(const void *a, const void *b)
{
    return COMPARE(*(const uint32_t *)a, *(const uint32_t *)b);
}

static bool is_spill(const struct sass *sass)
{
    const struct sim_code_section *code = sass->section->code;

    return code->spill_count && bsearch(&sass->offset, code->spills, code->spill_count,
                                        sizeof *code->spills, compare_offset);
}

/* An access of words, or of one byte or half-word. */
static struct ir_instruction describe(struct sass *sass, enum ir_opcode opcode, unsigned address)
{
    unsigned bytes = sass->instruction.width_bytes;
    enum ir_space space = space_of(sass->instruction.opcode);

    require(sass, bytes && bytes <= MAX_WORDS * WORD_BYTES);
    return (struct ir_instruction){opcode,
                                   .flags = space == IR_LOCAL && is_spill(sass) ? IR_SPILL : 0,
                                   .access = {.offset = sass->operands[address].value,
                                              .space = space,
                                              .element_bytes = MIN(bytes, WORD_BYTES),
                                              .elements = DIVIDE_UP(bytes, WORD_BYTES)}};
}

/* ---- Loads and stores ---- */

void sass_load(struct sass *sass)
{
    struct ir_builder *ir = sass->ir;
    const struct isa_instruction *instruction = &sass->instruction;
    unsigned data = instruction->opcode == OP_LDG ? 1 : 0, address = data + 1, condition = data + 2;
    enum { UPPER_DATA = 4, WORD_MASK };
    struct ir_instruction form = describe(sass, IR_LOAD, address);
    unsigned count = form.access.elements;
    ir_value base = get_base(sass, address, form.access.space), words[MAX_WORDS];
    bool is_signed = instruction->type == MOD_S8 || instruction->type == MOD_S16;
    bool may_give_zeros = !is_unused(sass, condition) || sass->operands[condition].complement;
    uint32_t wanted = count > WORDS_IN_A_QUAD ? sass->operands[WORD_MASK].value : UINT32_MAX;

    require(sass, data == 0 || is_unused(sass, 0));
    if (isa_has(instruction, MOD_STRONG) || isa_has(instruction, MOD_MMIO))
        form.flags |= IR_POLLS;
    if (isa_has(instruction, MOD_CONSTANT))
        form.flags |= IR_READ_ONLY;
    for (unsigned i = 0; i < count; i++)
        words[i] = wanted >> i & 1 ? result_word(sass, i < WORDS_IN_A_QUAD ? data : UPPER_DATA,
                                                 i % WORDS_IN_A_QUAD)
                                   : ir_temporary(ir, IR_WIDTH_32);
    if (may_give_zeros) {
        base = ir_snapshot(ir, base);
        for (unsigned i = 0; i < count; i++)
            ir_copy(ir, words[i], ir_u32(ir, 0));
        add_predicate(sass, condition);
    }
    ir_emit(ir, &form, (struct ir_values){words, count}, IR_VALUES(base));
    if (is_signed)
        ir_assign(ir, words[0],
                  ir_resize(ir, IR_U32, sass_type(sass, instruction->type), words[0]));
}

void sass_store(struct sass *sass)
{
    const struct ir_instruction form = describe(sass, IR_STORE, 0);
    ir_value sources[1 + MAX_WORDS] = {get_base(sass, 0, form.access.space)};

    for (unsigned i = 0; i < form.access.elements; i++)
        sources[1 + i] = get_word(sass, 1 + i / WORDS_IN_A_QUAD, i % WORDS_IN_A_QUAD);
    ir_emit(sass->ir, &form, IR_NO_VALUES, (struct ir_values){sources, 1 + form.access.elements});
}

/* Under .ZFILL, the source address's lowest bits say how many bytes at the end are zeros. */
void sass_async_copy(struct sass *sass)
{
    struct ir_builder *ir = sass->ir;
    unsigned bytes = sass->instruction.width_bytes;
    ir_value to = ir_whole_address(ir, get_base(sass, 0, IR_SHARED), sass->operands[0].value);
    ir_value from = ir_whole_address(ir, get_base(sass, 1, IR_GLOBAL), sass->operands[1].value);
    ir_value amount = ir_u32(ir, bytes);

    if (take(sass, MOD_ZFILL)) {
        ir_value zeros =
            ir_binary(ir, IR_AND, IR_U32, ir_low_word(ir, from), ir_u32(ir, bytes - 1));

        amount = ir_binary(ir, IR_SUB, IR_U32, amount, zeros);
        from = ir_binary(ir, IR_AND, IR_U64, from, ir_u64(ir, -(uint64_t)bytes));
    }
    amount = ir_select(ir, get_predicate(sass, 2), amount, ir_u32(ir, 0));
    ir_emit(ir, IR_FORM(IR_ASYNC_COPY, .access = {0, IR_SHARED, IR_GLOBAL, bytes, 1}), IR_NO_VALUES,
            IR_VALUES(to, from, amount));
}

/* ---- Atomics ---- */

enum ir_atomic sass_atomic_operation(struct sass *sass)
{
    static const enum isa_modifier operations[] = {
        [IR_ATOMIC_ADD] = MOD_ADD,       [IR_ATOMIC_MIN] = MOD_MIN,
        [IR_ATOMIC_MAX] = MOD_MAX,       [IR_ATOMIC_AND] = MOD_AND,
        [IR_ATOMIC_OR] = MOD_OR,         [IR_ATOMIC_XOR] = MOD_XOR,
        [IR_ATOMIC_INCREMENT] = MOD_INC, [IR_ATOMIC_DECREMENT] = MOD_DEC,
        [IR_ATOMIC_EXCHANGE] = MOD_EXCH, [IR_ATOMIC_COMPARE_AND_SWAP] = MOD_CAS,
        [IR_ATOMIC_ARRIVE] = MOD_ARRIVE};
    enum ir_atomic found = 0;

    if (sass->instruction.operation == MOD_CAST)
        return IR_ATOMIC_COMPARE_AND_SWAP;
    if (sass->instruction.operation == MOD_POPC && take(sass, MOD_INC))
        return IR_ATOMIC_ADD;
    while (operations[found] != sass->instruction.operation)
        require(sass, ++found < COUNT_OF(operations));
    return found;
}

static enum ir_type element_type_of(struct sass *sass)
{
    switch (sass->instruction.type) {
    case MOD_F16X4:
    case MOD_F16X8:
        return IR_F16X2;
    case MOD_BF16X4:
    case MOD_BF16X8:
        return IR_BF16X2;
    case MOD_F32X2:
    case MOD_F32X4:
        return IR_F32;
    default:
        return sass_type(sass, sass->instruction.type);
    }
}

static struct ir_instruction describe_atomic(struct sass *sass, unsigned address)
{
    struct ir_instruction form = describe(sass, IR_ATOMIC, address);

    form.type = element_type_of(sass);
    form.access.atomic = sass_atomic_operation(sass);
    form.access.element_bytes = MIN(ir_type_bytes(form.type), sizeof(uint64_t));
    form.access.elements = sass->instruction.width_bytes / form.access.element_bytes;
    require(sass,
            form.access.element_bytes >= WORD_BYTES && form.access.elements <= WORDS_IN_A_QUAD);
    take(sass, MOD_FTZ); /* as the IR's do in global memory */
    take(sass, MOD_SPIN);
    return form;
}

static ir_value get_element(struct sass *sass, const struct ir_access *access, unsigned position,
                            unsigned element)
{
    if (access->element_bytes == WORD_BYTES)
        return get_word(sass, position, element);

    ir_value low = get_word(sass, position, 2 * element);

    return ir_pack_words(sass->ir, low, get_word(sass, position, 2 * element + 1));
}

/* .CAST gives whether it swapped, as a predicate or as a 1 or 0 as wide as its operands. */
static void put_success(struct sass *sass, unsigned position, const ir_value *old,
                        const ir_value *expected, unsigned count)
{
    struct ir_builder *ir = sass->ir;
    ir_value swapped = ir_truth(ir, true);

    for (unsigned i = 0; i < count; i++) {
        enum ir_type type = ir_width_of(ir, old[i]) == IR_WIDTH_64 ? IR_U64 : IR_U32;

        swapped = ir_binary(ir, IR_AND, IR_PRED, swapped,
                            ir_compare(ir, IR_IS_EQUAL, type, 0, old[i], expected[i]));
    }

    enum ir_width width = ir_width_of(ir, old[0]);

    put(sass, position,
        sass->operands[position].kind == ISA_PREDICATE
            ? swapped
            : ir_select(ir, swapped, ir_literal(ir, width, 1), ir_literal(ir, width, 0)));
}

static void put_elements(struct sass *sass, unsigned position, const ir_value *old, unsigned count)
{
    struct ir_builder *ir = sass->ir;

    for (unsigned i = 0; i < count; i++) {
        if (ir_width_of(ir, old[i]) == IR_WIDTH_32) {
            ir_copy(ir, result_word(sass, position, i), old[i]);
            continue;
        }
        ir_assign(ir, result_word(sass, position, 2 * i), ir_low_word(ir, old[i]));
        ir_assign(ir, result_word(sass, position, 2 * i + 1), ir_high_word(ir, old[i]));
    }
}

/* A generic atomic declines local memory. Its predicate then sends the lane to other code. */
static void decline_local(struct sass *sass, ir_value base)
{
    struct ir_builder *ir = sass->ir;
    ir_value accepts =
        ir_not(ir, ir_compute(ir, IR_FORM(IR_LIES_IN_SPACE, .space = IR_LOCAL), IR_VALUES(base)));

    put(sass, 0, ir_snapshot(ir, accepts));
    add_condition(sass, accepts);
}

void sass_atomic(struct sass *sass)
{
    struct ir_builder *ir = sass->ir;
    enum isa_opcode opcode = sass->instruction.opcode;
    unsigned address = 0;

    while (sass->operands[address].kind != ISA_ADDRESS)
        require(sass, ++address < sass->instruction.operand_count);

    struct ir_instruction form = describe_atomic(sass, address);
    unsigned elements = form.access.elements, count = 1;
    unsigned values = form.access.atomic == IR_ATOMIC_COMPARE_AND_SWAP ? 2 : 1;
    ir_value sources[1 + 2 * WORDS_IN_A_QUAD] = {get_base(sass, address, form.access.space)};
    ir_value old[WORDS_IN_A_QUAD];

    for (unsigned i = 0; i < values * elements; i++)
        sources[count++] =
            get_element(sass, &form.access, address + 1 + i / elements, i % elements);
    for (unsigned i = 0; i < elements; i++)
        old[i] = ir_temporary(ir, ir_width_of(ir, sources[1]));
    if (sass->instruction.operation == MOD_POPC) {
        sources[1] = ir_u32(ir, 1);
        form.access.combining = IR_COMBINE_ALWAYS;
    }
    if ((opcode == OP_ATOM || opcode == OP_ATOMG) && !is_unused(sass, 0))
        decline_local(sass, sources[0]);
    ir_emit(ir, &form, (struct ir_values){old, opcode == OP_RED ? 0 : elements},
            (struct ir_values){sources, count});
    if (sass->instruction.operation == MOD_CAST)
        put_success(sass, address - 1, old, sources + 1, elements);
    else if (opcode != OP_RED)
        put_elements(sass, address - 1, old, elements);
}

/* ---- The rest ---- */

void sass_test_space(struct sass *sass)
{
    enum ir_space space = IR_SHARED;
    ir_value address =
        ir_whole_address(sass->ir, get_base(sass, 2, IR_GENERIC), sass->operands[2].value);

    if (take(sass, MOD_G))
        space = IR_GLOBAL;
    else if (take(sass, MOD_L))
        space = IR_LOCAL;
    else
        require(sass, isa_has(&sass->instruction, MOD_S) || take(sass, MOD_CLUSTER));

    ir_value inside =
        ir_compute(sass->ir, IR_FORM(IR_LIES_IN_SPACE, .space = space), IR_VALUES(address));

    if (take(sass, MOD_S) && sass->in_clusters) {
        ir_value rank = ir_shift_right(sass->ir, ir_low_word(sass->ir, address), RANK_SHIFT);

        inside = ir_binary(sass->ir, IR_AND, IR_PRED, inside,
                           ir_compare(sass->ir, IR_IS_EQUAL, IR_U32, 0, rank, cluster_rank(sass)));
    }
    put_both(sass, 1,
             ir_select(sass->ir, inside, ir_u32(sass->ir, UINT32_MAX), ir_u32(sass->ir, 0)), 0,
             inside);
}

/* Blocks that can see each other run on one thread, which orders all. */
void sass_fence(struct sass *sass)
{
    if (isa_has(&sass->instruction, MOD_GPU) || isa_has(&sass->instruction, MOD_SYS))
        ir_emit(sass->ir, IR_FORM(IR_FENCE), IR_NO_VALUES, IR_NO_VALUES);
}

/* A texture's handle is the driver's own. Where its texels matter to nothing, the rest can run. */
void sass_fetch_texel(struct sass *sass)
{
    enum { UPPER_RESULTS, LOWER_RESULTS, CHANNELS = 6 };
    unsigned count = __builtin_popcount(sass->operands[CHANNELS].value & 0xf);
    ir_value channels[IR_MAX_CHANNELS];

    for (unsigned i = 0; i < count; i++)
        channels[i] = result_word(sass, i < 2 ? LOWER_RESULTS : UPPER_RESULTS, i % 2);
    sass_nothing(sass);
    ir_emit(sass->ir, IR_FORM(IR_UNSUPPORTED_ACCESS, .flags = IR_READ_ONLY),
            (struct ir_values){channels, count}, IR_NO_VALUES);
}
