#include "simulator/ops/select.h"

#include "simulator/machine/builtin.h"
#include "simulator/ops/handlers.h"
#include "simulator/ops/lanewise.h"

struct selector {
    struct executable *executable;
    const struct vector_build *build;
    const struct ir_function *function;
    const struct ir_instruction *instruction;
    struct op *op;
    struct ir_source source; /* without a mnemonic until it is asked for */
};

static struct arena *arena_of(const struct selector *selector)
{
    return &selector->executable->ir.arena;
}

static struct ir_source source_of(struct selector *selector)
{
    const struct ir_kernel *kernel = &selector->executable->ir;

    if (!selector->source.mnemonic)
        selector->source =
            kernel->describe(kernel, selector->instruction->origin, arena_of(selector));
    return selector->source;
}

/* ---- Memory ---- */

/* An op's sites have successive numbers. */
static void add_site(struct selector *selector, struct request_rule rule)
{
    struct executable *executable = selector->executable;
    const struct ir_instruction *instruction = selector->instruction;
    struct site site = {
        rule,
        source_of(selector),
        executable->pattern_count++,
        /* ptxas chooses the machine instructions that move a fragment. */
        .is_estimate =
            instruction->opcode == IR_FRAGMENT_LOAD || instruction->opcode == IR_FRAGMENT_STORE,
        .is_spill = instruction->flags & IR_SPILL,
        .variation = instruction->variation,
    };

    selector->op->site = MIN(selector->op->site, executable->sites.count);
    arena_of(selector)->failed |= !array_push(&executable->sites, site);
}

/* The kinds of traffic in global, shared and local memory. */
static const enum sim_traffic loads[] = {SIM_GLOBAL_LOAD, SIM_SHARED_LOAD, SIM_LOCAL_LOAD};
static const enum sim_traffic stores[] = {SIM_GLOBAL_STORE, SIM_SHARED_STORE, SIM_LOCAL_STORE};
static const enum sim_traffic atomics[] = {SIM_GLOBAL_ATOMIC, SIM_SHARED_ATOMIC, SIM_LOCAL_STORE};

static void add_sites(struct selector *selector, enum ir_space space,
                      const enum sim_traffic *traffic, struct request_rule rule)
{
    for (enum ir_space each = IR_GLOBAL; each <= IR_LOCAL; each++)
        if (space == each || space == IR_GENERIC) {
            rule.traffic = traffic[generic_site(0, each)];
            add_site(selector, rule);
        }
}

static void describe_access(struct selector *selector, const enum sim_traffic *traffic)
{
    const struct ir_instruction *instruction = selector->instruction;
    const struct ir_access *access = &instruction->access;
    ir_value address = ir_sources(selector->function, instruction)[0];
    bool is_read = instruction->flags & IR_POLLS || instruction->opcode == IR_ATOMIC;

    selector->op->offset = access->offset;
    selector->op->access = (struct access_mode){
        .space = access->space,
        .element_bytes = access->element_bytes,
        .elements = access->elements,
        .wide_address = selector->function->values.items[address].width == IR_WIDTH_64,
        .stores = instruction->opcode == IR_STORE,
        .counts_only = (instruction->flags & IR_COUNT_ONLY) != 0,
    };
    if (!(instruction->flags & IR_UNCOUNTED))
        add_sites(selector, access->space, traffic,
                  (struct request_rule){.lane_bytes = access->element_bytes * access->elements,
                                        .combining = access->combining,
                                        .may_pair = instruction->opcode == IR_LOAD});
    selector->executable->order_matters |=
        is_read && instruction->result_count && access->space <= IR_GLOBAL;
}

static op_handler *load_or_store_handler(struct selector *selector)
{
    const struct access_handlers *handlers = selector->build->access;

    describe_access(selector, selector->instruction->opcode == IR_STORE ? stores : loads);

    struct access_mode mode = selector->op->access;

    selector->op->pattern = selector->executable->pattern_count++;
    selector->op->computes_pattern = true;
    if (selector->instruction->flags & IR_POLLS && !mode.counts_only)
        return handlers->polling_load;
    if (mode.element_bytes != WORD_BYTES || mode.elements > 1 || mode.counts_only)
        return handlers->any;
    if (mode.space == IR_GLOBAL)
        return mode.stores ? handlers->store_global_word : handlers->load_global_word;
    if (mode.space == IR_SHARED)
        return mode.stores ? handlers->store_shared_word : handlers->load_shared_word;
    return handlers->any;
}

void share_pattern(const struct vector_build *build, struct op *op, uint32_t pattern)
{
    const struct access_handlers *handlers = build->access;
    struct access_mode mode = op->access;

    op->pattern = pattern;
    op->computes_pattern = false;
    if (mode.space == IR_SHARED && !mode.stores && mode.element_bytes == WORD_BYTES &&
        op->offset % WORD_BYTES == 0 && op->run != handlers->polling_load)
        op->run = op->run == handlers->load_shared_word ? handlers->load_shared_word_again
                                                        : handlers->load_shared_words_again;
}

static op_handler *atomic_handler(struct selector *selector)
{
    bool is_wide = selector->instruction->type == IR_B128;

    describe_access(selector, atomics);
    if (!is_wide || selector->op->access.counts_only)
        return run_atomic;
    selector->executable->order_matters = true;
    return run_wide_atomic;
}

static op_handler *async_copy_handler(struct selector *selector)
{
    unsigned bytes = selector->instruction->access.element_bytes;

    add_site(selector, (struct request_rule){SIM_SHARED_ASYNC_COPY, bytes});
    add_site(selector, (struct request_rule){SIM_GLOBAL_LOAD, bytes});
    add_site(selector, (struct request_rule){SIM_GLOBAL_LOAD, 1});
    return run_async_copy;
}

static op_handler *bulk_copy_handler(struct selector *selector, op_handler *run)
{
    const struct ir_instruction *instruction = selector->instruction;
    enum sim_traffic writing =
        instruction->flags & IR_REDUCES ? SIM_GLOBAL_ATOMIC : SIM_GLOBAL_STORE;

    if (instruction->access.source_space == IR_GLOBAL)
        add_site(selector, (struct request_rule){SIM_GLOBAL_LOAD});
    else if (instruction->access.space == IR_GLOBAL)
        add_site(selector, (struct request_rule){writing});
    return run;
}

static op_handler *uncounted_handler(struct selector *selector)
{
    selector->op->data = source_of(selector).mnemonic;
    return warp_unmodelled;
}

/* Beside a GPU, a handle is the driver's own. */
static op_handler *fetch_handler(struct selector *selector, op_handler *run)
{
    if (selector->instruction->flags & IR_COUNT_ONLY)
        return uncounted_handler(selector);
    add_site(selector, (struct request_rule){selector->instruction->opcode == IR_SURFACE_STORE
                                                 ? SIM_GLOBAL_STORE
                                                 : SIM_GLOBAL_LOAD});
    return selector->executable->addresses_only ? NULL : run;
}

/* ---- The rest ---- */

static op_handler *pure_handler(struct selector *selector)
{
    const struct ir_instruction *instruction = selector->instruction;
    op_handler *vector = vector_form_find(selector->build, instruction);
    struct op *op = selector->op;

    op->negation = instruction->flags & IR_NEGATED ? ALL_LANES : 0;
    if (vector)
        return vector;
    op->compute = scalar_form_find(instruction);
    return op->compute ? run_lanewise : NULL;
}

static op_handler *special_handler(const struct selector *selector)
{
    enum ir_special_register which = selector->instruction->special.which;

    selector->op->special = which;
    if (ir_type_width(selector->instruction->type) == IR_WIDTH_64)
        return run_special_64;
    if (which < IR_BLOCK_INDEX)
        return selector->build->warp->thread_index;
    return which < IR_LANE ? selector->build->warp->block_index : run_special_32;
}

static void note_unsupported(struct selector *selector, const char *what)
{
    if (!selector->executable->unsupported)
        selector->executable->unsupported = what ?: source_of(selector).mnemonic;
}

static void note_call(struct selector *selector)
{
    const struct ir_call *call = selector->instruction->call;
    struct executable *executable = selector->executable;

    if (call->symbol == IR_NONE || !executable->ir.symbols[call->symbol].is_external)
        return;

    const char *name = executable->ir.symbols[call->symbol].name;

    /* What printf and malloc do depends on which block comes first. */
    executable->order_matters |= strcmp(name, "__assertfail") != 0;
    if (!builtin_exists(name))
        note_unsupported(selector, name);
}

/* NULL where there is none. */
static op_handler *handler_for(struct selector *selector)
{
    static op_handler *const plain[IR_OPCODE_COUNT] = {
        [IR_LIES_IN_SPACE] = run_space_test,
        [IR_LOOK_UP] = run_look_up,
        [IR_SLEEP] = run_sleep,
        [IR_YIELD] = run_yield,
        [IR_BREAK] = run_break,
        [IR_STACK_ALLOCATE] = run_stack_allocation,
        [IR_STACK_RESTORE] = run_stack_restore,
        [IR_MBARRIER_INIT] = run_mbarrier_init,
        [IR_MBARRIER_SET] = run_mbarrier_set,
        [IR_MBARRIER_UPDATE] = run_mbarrier_update,
        [IR_MBARRIER_TEST] = run_mbarrier_test,
        [IR_MBARRIER_PENDING] = run_mbarrier_pending,
        [IR_VOTE] = run_vote,
        [IR_MATCH] = run_match,
        [IR_REDUCE] = run_warp_reduce,
        [IR_ELECT] = run_election,
        [IR_BROADCAST] = run_broadcast,
        [IR_MATRIX_TRANSPOSE] = run_matrix_transpose,
        [IR_TRAP] = run_trap,
    };
    const struct ir_instruction *instruction = selector->instruction;

    if (plain[instruction->opcode])
        return plain[instruction->opcode];
    switch (instruction->opcode) {
    case IR_LOAD:
    case IR_STORE:
        return load_or_store_handler(selector);
    case IR_ATOMIC:
        return atomic_handler(selector);
    case IR_MATRIX_LOAD:
        add_site(selector, (struct request_rule){SIM_SHARED_LOAD, MATRIX_ROW_BYTES});
        return run_matrix_load;
    case IR_MATRIX_STORE:
        add_site(selector, (struct request_rule){SIM_SHARED_STORE, MATRIX_ROW_BYTES});
        return run_matrix_store;
    case IR_FRAGMENT_LOAD:
    case IR_FRAGMENT_STORE:
        add_sites(selector, IR_GENERIC, instruction->opcode == IR_FRAGMENT_LOAD ? loads : stores,
                  (struct request_rule){.lane_bytes = transfer_piece_bytes(instruction->transfer)});
        return run_fragment_transfer;
    case IR_ASYNC_COPY:
        return async_copy_handler(selector);
    case IR_BULK_COPY:
        return bulk_copy_handler(selector, run_bulk_copy);
    case IR_TENSOR_COPY:
        return bulk_copy_handler(selector, run_tensor_copy);
    case IR_TENSOR_MEMORY:
        selector->executable->uses_tensor_memory = true;
        selector->executable->assumes_zeros |= instruction->result_count > 0;
        return run_tensor_memory;
    case IR_GROUP_MULTIPLY:
        return selector->build->group_multiply;
    case IR_TEXTURE:
        return fetch_handler(selector, run_texture);
    case IR_SURFACE_LOAD:
    case IR_SURFACE_STORE:
        return fetch_handler(selector, run_surface);
    case IR_UNSUPPORTED_ACCESS:
        selector->executable->skips_copies |=
            instruction->flags & IR_COUNT_ONLY && !(instruction->flags & IR_READ_ONLY);
        return instruction->flags & IR_COUNT_ONLY ? uncounted_handler(selector) : NULL;
    case IR_SPECIAL:
        return special_handler(selector);
    case IR_SHUFFLE:
        return selector->build->warp->shuffle[instruction->shuffle];
    case IR_MATRIX_MULTIPLY:
        selector->op->data =
            product_plan(instruction->product, selector->build->matrix, arena_of(selector));
        return run_matrix_multiply;
    default:
        return ir_is_pure(instruction) ? pure_handler(selector) : NULL;
    }
}

bool select_handler(struct executable *executable, const struct vector_build *build,
                    const struct ir_function *function, const struct ir_instruction *instruction,
                    struct op *op)
{
    struct selector selector = {executable, build, function, instruction, op};

    op->site = NO_SITE;
    if (instruction->opcode == IR_CALL)
        note_call(&selector);
    if (ir_opcodes[instruction->opcode].kind == IR_CONTROL)
        return true;
    op->run = handler_for(&selector);
    if (!op->run) {
        op->run = run_unsupported;
        op->data = ir_is_unsupported(instruction) ? instruction->missing : NULL;
        note_unsupported(&selector, op->data);
    }
    return !executable->ir.arena.failed;
}
