/* Loads, stores and atomics. */
#include "simulator/ptx/lower/lowering.h"

#define MAX_ACCESS_BYTES 16
#define MAX_GLOBAL_ACCESS_BYTES 32

/* Other modifiers are about ordering, caching or the operation, and so change no address. */
static struct ir_instruction describe(struct lowering *lowering, enum ir_opcode opcode,
                                      const struct ptx_operand *address)
{
    const struct ptx_mnemonic *mnemonic = lowering->instruction->mnemonic;
    bool is_128 = lowering->type == IR_B128;
    struct ir_instruction form = {
        opcode, lowering->type,
        .access = {
            .offset = address->value,
            .space = mnemonic->space,
            .element_bytes = is_128 ? 8 : ir_types[lowering->type].bits / 8,
            .elements = is_128 ? 2 : mnemonic->vector,
        }};
    struct ir_access *access = &form.access;
    bool may_be_global = access->space == IR_GLOBAL || access->space == IR_GENERIC;

    expect(lowering, address->kind == PTX_OPERAND_ADDRESS && mnemonic->type_count == 1 &&
                         choice(lowering, "async", "bulk", "shared::cluster") < 0);
    expect(lowering, access->element_bytes && access->space != IR_REGISTER &&
                         powerof2(access->elements) && access->elements <= 8 &&
                         !(is_128 && mnemonic->vector > 1));
    expect(lowering, access->element_bytes * access->elements <=
                         (may_be_global ? MAX_GLOBAL_ACCESS_BYTES : MAX_ACCESS_BYTES));
    if (access->space == IR_PARAM || access->space == IR_CONST)
        form.flags |= IR_UNCOUNTED;
    /* Only a kernel's own parameters lie apart. The rest are part of a frame. */
    if (access->space == IR_PARAM && address->variable && !address->variable->is_kernel_parameter)
        access->space = IR_LOCAL;
    return form;
}

/* A cache policy is one more operand, at the end. */
static void expect_operands_and_policy(struct lowering *lowering, unsigned count)
{
    expect_operands(lowering, count + has(lowering, "L2::cache_hint"));
}

static void add_data(struct lowering *lowering, struct operand_list *list,
                     const struct ptx_operand *data, enum ir_type type,
                     __typeof__(add_sources) *add_elements)
{
    if (type != IR_B128) {
        add_elements(lowering, list, data, type, lowering->instruction->mnemonic->vector);
        return;
    }
    for (unsigned half = 0; half < 2; half++)
        add_operand(lowering, list, register_half(lowering, data, half));
}

static bool load_parameter(struct lowering *lowering, const struct ir_access *access)
{
    const struct ptx_operand *address = &lowering->operands[1];

    if (access->space != IR_PARAM || !address->variable || lowering->type == IR_B128 ||
        address->reg != PTX_NO_REGISTER || address->value < 0)
        return false;

    uint64_t offset = address->variable->offset + (uint64_t)address->value;
    const struct ptx_operand *results = elements_of(lowering, lowering->operands, access->elements);

    if (offset + access->element_bytes * access->elements > lowering->function->parameter_bytes)
        return false;
    for (unsigned i = 0; i < access->elements; i++, offset += access->element_bytes)
        write_operand(lowering, &results[i], lowering->type,
                      ir_constant(lowering->ir, (struct ir_constant){0, offset, IR_PARAMETER,
                                                                     ir_type_width(lowering->type),
                                                                     access->element_bytes}));
    return true;
}

void lower_load(struct lowering *lowering)
{
    expect_operands_and_policy(lowering, 2);

    const struct ptx_operand *data = &lowering->operands[0], *address = &lowering->operands[1];
    struct ir_instruction form = describe(lowering, IR_LOAD, address);
    struct operand_list results = {0};
    /* A load clears the upper bits, which saves extending an unsigned value. */
    bool is_short = ir_types[form.type].bits < 32 && !ir_type_is_signed(form.type);

    if (load_parameter(lowering, &form.access))
        return;
    if (choice(lowering, "volatile", "relaxed", "acquire", "cv") >= 0)
        form.flags |= IR_POLLS;
    if (has(lowering, "nc"))
        form.flags |= IR_READ_ONLY;

    ir_value base = address_base(lowering, address, form.access.space);

    add_data(lowering, &results, data, is_short ? IR_U32 : form.type, add_results);
    ir_emit(lowering->ir, &form, values_of(&results), IR_VALUES(base));
}

void lower_store(struct lowering *lowering)
{
    expect_operands_and_policy(lowering, 2);

    const struct ptx_operand *address = &lowering->operands[0], *data = &lowering->operands[1];
    struct ir_instruction form = describe(lowering, IR_STORE, address);
    struct operand_list sources = {{address_base(lowering, address, form.access.space)}, 1};

    add_data(lowering, &sources, data, form.type, add_sources);
    ir_emit(lowering->ir, &form, IR_NO_VALUES, values_of(&sources));
}

/* ptxas makes one atomic of an integer add to a uniform address, and of lanes that each add 1. */
static enum ir_combining combining_of(const struct ir_instruction *form,
                                      const struct ptx_operand *source)
{
    if (form->access.atomic != IR_ATOMIC_ADD || ir_type_is_float(form->type))
        return IR_COMBINE_NEVER;
    if (source->kind == PTX_OPERAND_INTEGER && source->value == 1 &&
        ir_types[form->type].bits == 32)
        return IR_COMBINE_ALWAYS;
    return IR_COMBINE_IF_UNIFORM;
}

/* [old,] [address], value [, new value] */
void lower_atomic(struct lowering *lowering)
{
    int operation =
        choice(lowering, "add", "min", "max", "and", "or", "xor", "inc", "dec", "exch", "cas");
    unsigned address_position = ptx_is(lowering->instruction, "atom") ? 1 : 0;
    unsigned value_count = operation == IR_ATOMIC_COMPARE_AND_SWAP ? 2 : 1;

    expect_operands_and_policy(lowering, address_position + 1 + value_count);

    const struct ptx_operand *address = &lowering->operands[address_position];
    struct ir_instruction form = describe(lowering, IR_ATOMIC, address);

    expect(lowering, operation >= 0 && ir_types[form.type].bits >= 16 &&
                         form.access.space <= IR_SHARED &&
                         (form.type != IR_B128 || operation >= IR_ATOMIC_EXCHANGE));
    form.access.atomic = operation;
    form.access.combining = combining_of(&form, address + 1);

    struct operand_list results = {0};
    struct operand_list sources = {{address_base(lowering, address, form.access.space)}, 1};

    for (unsigned i = 1; i <= value_count; i++)
        add_data(lowering, &sources, address + i, form.type, add_sources);
    if (address_position)
        add_data(lowering, &results, lowering->operands, form.type, add_results);
    ir_emit(lowering->ir, &form, values_of(&results), values_of(&sources));
}

/* Blocks that can see each other run on one thread, which orders all. */
void lower_fence(struct lowering *lowering)
{
    if (choice(lowering, "gl", "gpu", "sys") >= 0)
        ir_emit(lowering->ir, IR_FORM(IR_FENCE), IR_NO_VALUES, IR_NO_VALUES);
}

/* Advice to the hardware, which changes no result. */
void lower_nothing(struct lowering *lowering)
{
    (void)lowering;
}
