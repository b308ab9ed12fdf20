/*
 * Calls and returns. There is no call stack: a call is a branch, and a return a switch on the
 * address that the caller left in a register. Only the driver's functions are really called.
 */
#include "simulator/sass/lowering.h"

/* The calling convention. */
enum { FIRST_ARGUMENT = 4, RESULT = 4, RETURN_ADDRESS = 20 };
enum { PREDICATE, BASE, TARGET };

/* The bytes of each argument of the driver's functions. Any other takes none that matter. */
static const struct signature {
    const char *name;
    uint8_t bytes[6];
} signatures[] = {
    {"vprintf", {8, 8}}, {"__assertfail", {8, 8, 4, 8, 8}},         {"malloc", {8}},
    {"free", {8}},       {"__cuda_syscall_aligned_malloc", {8, 8}},
};

static const uint8_t *argument_bytes(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(signatures); i++)
        if (strcmp(name, signatures[i].name) == 0)
            return signatures[i].bytes;
    return NULL;
}

static void call_driver(struct sass *sass, uint32_t external)
{
    struct ir_builder *ir = sass->ir;
    const char *name = sass->code->externals[external];
    const uint8_t *bytes = argument_bytes(name);

    if (!bytes) {
        ir_emit(ir, IR_FORM(IR_UNSUPPORTED_CONTROL, .missing = name), IR_NO_VALUES, IR_NO_VALUES);
        return;
    }

    struct ir_call *call = ir_new(ir, struct ir_call, 1);
    ir_value arguments[COUNT_OF(signatures->bytes)], result = ir_temporary(ir, IR_WIDTH_64);
    unsigned number = FIRST_ARGUMENT, count = 0;

    *call = (struct ir_call){external, IR_NONE, ir_new(ir, struct ir_place, COUNT_OF(arguments)),
                             ir_new(ir, struct ir_place, 1), .result_count = 1};
    call->results[0] = (struct ir_place){IR_IN_OPERAND, 0, sizeof(uint64_t)};
    for (; bytes[count]; count++) {
        unsigned words = bytes[count] / WORD_BYTES;

        number = ROUND_UP(number, words);
        arguments[count] = words == 2 ? get_pair(sass, FILE_GENERAL, number)
                                      : get_register(sass, FILE_GENERAL, number);
        call->arguments[count] = (struct ir_place){IR_IN_OPERAND, 1 + count, bytes[count]};
        number += words;
    }
    call->argument_count = count;
    ir_emit(ir, IR_FORM(IR_CALL, .call = call), IR_VALUES(result),
            (struct ir_values){arguments, count});
    set_register(sass, FILE_GENERAL, RESULT, ir_low_word(ir, result));
    set_register(sass, FILE_GENERAL, RESULT + 1, ir_high_word(ir, result));
}

/* Where a CALL or a RET goes. */
static ir_value destination_of(struct sass *sass)
{
    const struct sim_relocation *relocation = instruction_relocation(sass);
    uint64_t fixed = sass->operands[TARGET].value;

    if (take(sass, MOD_REL))
        fixed = target_address(sass, TARGET);
    else if (take(sass, MOD_ABS) && relocation)
        fixed = relocation->addend;
    if (sass->operands[BASE].kind == ISA_ABSENT)
        return ir_u64(sass->ir, fixed);
    return ir_binary(sass->ir, IR_ADD, IR_U64, get_bits(sass, BASE, IR_U64),
                     ir_u64(sass->ir, fixed));
}

static struct ir_edge return_edge(struct sass *sass)
{
    uint64_t address = address_in_hand(sass) + ISA_INSTRUCTION_BYTES;

    return (struct ir_edge){block_at_address(sass, address), address};
}

/* A CALL into the middle of a function is often no more than a long jump. */
static void call_directly(struct sass *sass, uint64_t address)
{
    struct ir_builder *ir = sass->ir;
    uint32_t entry = block_at_address(sass, address), caller = ir->block;
    struct subroutine *callee = subroutine_at(sass->sections, address);
    struct ir_edge back = return_edge(sass);
    bool is_guarded = ir->guard != IR_NONE;

    back.carries = callee->touched;
    ir_push(ir, &callee->return_sites, back);
    callee->touches_unknown |= (uint32_t)address != callee->offset;
    sass->subroutine->touches_unknown = true;
    ir_branch(ir, entry)->carries = callee->touched;
    if (!is_guarded && (uint32_t)address == callee->offset)
        ir->function->blocks.items[caller].next =
            (struct ir_edge){back.to, .carries = callee->spared};
}

void sass_call(struct sass *sass)
{
    struct ir_builder *ir = sass->ir;
    bool is_absolute = isa_has(&sass->instruction, MOD_ABS);
    ir_value destination = destination_of(sass);
    uint64_t address;

    take(sass, MOD_NOINC); /* of a count of nested calls, which nothing reads */
    add_predicate(sass, PREDICATE);
    if (!ir_is_literal(ir->function, destination, &address)) {
        ir_push(ir, &sass->indirect_sites, return_edge(sass));
        sass->call_block = sass->call_block ?: ir_new_block(ir);
        sass->call_origin = ir->origin;
        sass->shares_returns = true;
        sass->may_call_driver |= is_absolute;
        ir_assign(ir, sass->destination, destination);
        ir_branch(ir, sass->call_block);
    } else if (sim_external_at(address) < sass->code->external_count) {
        call_driver(sass, sim_external_at(address));
    } else {
        call_directly(sass, address);
    }
}

void sass_return(struct sass *sass)
{
    struct subroutine *subroutine = sass->subroutine;
    ir_value destination = destination_of(sass);

    add_predicate(sass, PREDICATE);
    subroutine->return_block = subroutine->return_block ?: ir_new_block(sass->ir);
    subroutine->return_origin = sass->ir->origin;
    ir_assign(sass->ir, sass->destination, destination);
    ir_branch(sass->ir, subroutine->return_block);
}

void sass_read_address(struct sass *sass)
{
    bool is_own = sass->operands[1].kind == ISA_ABSENT;

    put(sass, 0, ir_u64(sass->ir, is_own ? address_in_hand(sass) : target_address(sass, 1)));
}

void sass_move_return_address(struct sass *sass)
{
    put(sass, 0, get_word(sass, 1, 0));
}

/* ---- The blocks that switch ---- */

/* A call by an absolute address may be to the driver, whose functions return as any other. */
static void add_driver_entry(struct sass *sass, uint32_t external, uint32_t shared_return)
{
    struct ir_builder *ir = sass->ir;
    uint32_t block = ir_new_block(ir);

    ir_push(ir, &sass->entries, (struct ir_edge){block, sim_external_address(external)});
    ir_begin_block(ir, block);
    sass->stretch++;
    sass->written_count = 0;
    call_driver(sass, external);
    ir_assign(ir, sass->destination, get_pair(sass, FILE_GENERAL, RETURN_ADDRESS));
    ir_branch(ir, shared_return);
}

/* `shared_return` is 0 where each subroutine returns only to its own callers. */
static void finish_subroutine(struct sass *sass, const struct section *section,
                              struct subroutine *subroutine, uint32_t shared_return)
{
    struct ir_builder *ir = sass->ir;

    if (shared_return || subroutine->touches_unknown)
        memset(subroutine->touched, 0xff, sizeof *subroutine->touched);
    for (size_t i = 0; i < COUNT_OF(subroutine->spared->words); i++)
        subroutine->spared->words[i] = ~subroutine->touched->words[i];
    if (shared_return)
        array_each (site, &subroutine->return_sites)
            ir_push(ir, &sass->indirect_sites, *site);
    if (subroutine != sass->sections->items->subroutines)
        ir_push(ir, &sass->entries,
                (struct ir_edge){section->blocks[subroutine->offset / ISA_INSTRUCTION_BYTES],
                                 sim_code_address(section->number, subroutine->offset)});
    if (!subroutine->return_block)
        return;
    ir->origin = subroutine->return_origin;
    ir_begin_block(ir, subroutine->return_block);
    if (shared_return)
        ir_branch(ir, shared_return);
    else
        switch_on_address(sass, sass->destination, subroutine->return_sites.items,
                          subroutine->return_sites.count);
}

void finish_calls(struct sass *sass)
{
    struct ir_builder *ir = sass->ir;
    uint32_t shared_return = sass->shares_returns ? ir_new_block(ir) : 0;

    /* Only a register file that is full can refuse anything here. */
    if (setjmp(sass->refusal))
        longjmp(ir->out_of_memory, 1);
    for (uint32_t i = 0; i < sass->sections->count; i++) {
        const struct section *section = &sass->sections->items[i];

        for (uint32_t k = 0; k < section->subroutine_count; k++)
            finish_subroutine(sass, section, &section->subroutines[k], shared_return);
    }
    if (shared_return) {
        ir_begin_block(ir, shared_return);
        switch_on_address(sass, sass->destination, sass->indirect_sites.items,
                          sass->indirect_sites.count);
    }
    if (!sass->call_block)
        return;
    ir->origin = sass->call_origin;
    for (uint32_t i = 0; sass->may_call_driver && i < sass->code->external_count; i++)
        add_driver_entry(sass, i, shared_return);
    ir_begin_block(ir, sass->call_block);
    switch_on_address(sass, sass->destination, sass->entries.items, sass->entries.count);
}
