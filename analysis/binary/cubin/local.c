/* Tells spills from the other uses of local memory. */
#include "analysis/binary/cubin/attributes.h"
#include "analysis/binary/cubin/internal.h"
#include "analysis/binary/cubin/sass.h"

#define FIRST_MARKING_TOOLKIT 126
#define MARK_SPILL 1
/* The record's 16-bit length wraps here, and only the first marks, modulo this, are kept. */
#define MARKS_PER_RECORD 8192
#define MAX_LOCAL_BYTES (512 * KIB)

struct marks {
    bool *at;     /* for each instruction; NULL where there are none */
    size_t end;   /* one past the last marked instruction */
    bool trusted; /* the compiler is one that writes them */
};

static bool add_marks(const struct attribute *attribute, size_t instruction_count,
                      struct marks *marks)
{
    if (!marks->at)
        marks->at = calloc(instruction_count + 1, sizeof *marks->at);
    if (!marks->at)
        return false;
    for (size_t word = 0; word < attribute->payload.size / 4; word += 2) {
        size_t instruction = attribute_word(attribute, word + 1) / SASS_INSTRUCTION_BYTES;

        if (attribute_word(attribute, word) != MARK_SPILL || instruction >= instruction_count)
            continue;
        marks->at[instruction] = true;
        marks->end = MAX(marks->end, instruction + 1);
    }
    return true;
}

/* A linked cubin may mix compilers, so a function's own statement of its toolkit comes first. */
static bool read_marks(const struct cubin *cubin, const struct code_unit *unit, struct marks *marks)
{
    unsigned toolkit = cubin->toolkit;
    struct attribute attribute;

    *marks = (struct marks){0};
    for (struct bytes rest = unit->attributes; attribute_next(&rest, &attribute);) {
        if (attribute.id == ATTRIBUTE_TOOLKIT)
            toolkit = attribute_word(&attribute, 0);
        if (attribute.id == ATTRIBUTE_MARKS &&
            !add_marks(&attribute, sass_count(unit->text->content), marks))
            return false;
    }
    marks->trusted = marks->at || toolkit >= FIRST_MARKING_TOOLKIT;
    return true;
}

static bool add_access(struct cubin *cubin, struct sass instruction, size_t index,
                       const struct marks *marks, bool in_callee)
{
    enum memory_operation operation = sass_memory_operation(instruction);
    bool marked = marks->at && marks->at[index];
    bool is_shared = operation == MEMORY_SHARED_LOAD || operation == MEMORY_SHARED_STORE;
    bool is_store = operation == MEMORY_LOCAL_STORE || operation == MEMORY_SHARED_STORE;

    if (operation > MEMORY_SHARED_STORE)
        return true;

    struct isa_access operands = sass_local_operands(instruction, cubin->arch.number);
    bool on_stack = !is_shared && operands.base == SASS_STACK_POINTER &&
                    (uint32_t)operands.offset < MAX_LOCAL_BYTES;
    struct local_access access = {
        .instruction = index,
        .slot = on_stack ? operands.offset : -1,
        .role = marks->trusted ? ROLE_ARRAY : ROLE_UNKNOWN,
        .width_bytes = 1U << sass_width_shift(instruction, cubin->arch.number),
        .data_register = operands.data,
        .is_store = is_store,
        .in_callee = in_callee,
    };

    if (marked)
        access.role = is_shared ? ROLE_SHARED_SPILL : ROLE_SPILL;
    return array_push(&cubin->accesses, access);
}

static bool is_callee_saved(uint8_t number)
{
    return number == 2 || (number >= 16 && number < 255);
}

/*
 * A callee saves the registers that its caller expects back, and ptxas counts that as spilling
 * without marking it. The pattern: the first store to a slot is of such a register, and the same
 * register is later loaded from it.
 */
static bool infer_saved_registers(struct local_access *accesses, size_t count)
{
    int32_t last_slot = -1;

    for (size_t i = 0; i < count; i++)
        if (accesses[i].role == ROLE_ARRAY)
            last_slot = MAX(last_slot, accesses[i].slot);
    if (last_slot < 0)
        return true;

    struct local_access **first_store = calloc(last_slot / 4 + 1, sizeof *first_store);

    if (!first_store)
        return false;
    for (struct local_access *access = accesses + count; access-- > accesses;)
        if (access->role == ROLE_ARRAY && access->slot >= 0 && access->is_store)
            first_store[access->slot / 4] = access;
    for (struct local_access *load = accesses; load < accesses + count; load++) {
        if (load->role != ROLE_ARRAY || load->slot < 0 || load->is_store)
            continue;

        struct local_access *store = first_store[load->slot / 4];

        if (store && store->slot == load->slot && store->width_bytes == load->width_bytes &&
            store->data_register == load->data_register && is_callee_saved(load->data_register))
            store->role = load->role = ROLE_SAVED_REGISTER;
    }
    free(first_store);
    return true;
}

static bool list_function(struct cubin *cubin, const struct code_unit *unit, uint32_t index,
                          const struct marks *marks)
{
    const struct function *function = &cubin->functions.items[unit->first_function + index];
    struct bytes code = unit->text->content;
    uint64_t end = index + 1 < unit->function_count ? function[1].offset : code.size;
    size_t first_access = cubin->accesses.count;
    /* An alias of the kernel stands behind it, at the same offset. */
    const struct function *head = function - index;
    bool in_callee = !head->is_kernel || function->offset != head->offset;

    if (function->is_unreachable)
        return true;
    /* Most kernels end here, unread. A callee without a frame may still use its caller's. */
    if (!in_callee && !head->frame_bytes && !marks->at)
        return true;
    for (size_t i = function->offset / SASS_INSTRUCTION_BYTES; i < end / SASS_INSTRUCTION_BYTES;
         i++) {
        bool marked = i < marks->end && marks->at[i];

        if ((marked || sass_may_be_local(sass_at(code, i))) &&
            !add_access(cubin, sass_at(code, i), i, marks, in_callee))
            return false;
    }
    if (!in_callee || cubin->accesses.count == first_access)
        return true;
    return infer_saved_registers(cubin->accesses.items + first_access,
                                 cubin->accesses.count - first_access);
}

/* If a whole record's worth of accesses follows the last mark, their marks may have been lost. */
static bool doubt_unmarked_tail(struct cubin *cubin, const struct marks *marks)
{
    struct local_access *accesses = cubin->accesses.items;
    size_t tail = cubin->accesses.count;

    while (tail > 0 && accesses[tail - 1].instruction >= marks->end)
        tail--;
    if (cubin->accesses.count - tail < MARKS_PER_RECORD)
        return false;
    for (; tail < cubin->accesses.count; tail++)
        accesses[tail].role = ROLE_UNKNOWN;
    return true;
}

bool unit_list_accesses(struct cubin *cubin, struct code_unit *unit)
{
    struct marks marks;
    bool listed = read_marks(cubin, unit, &marks);

    cubin->accesses.count = 0;
    for (uint32_t i = 0; listed && i < unit->function_count; i++)
        listed = list_function(cubin, unit, i, &marks);
    if (!marks.trusted)
        unit->unknown_cause = CAUSE_OLD_TOOLKIT;
    else if (doubt_unmarked_tail(cubin, &marks))
        unit->unknown_cause = CAUSE_SPILL_MARKS_OVERFLOWED;
    free(marks.at);
    return listed;
}

bool unit_measure(struct cubin *cubin, struct code_unit *unit)
{
    if (unit->measured)
        return true;
    if (!unit_find_reachable(cubin, unit) || !unit_list_accesses(cubin, unit))
        return false;
    unit->lowest_spill_slot = INT32_MAX;
    array_each (access, &cubin->accesses) {
        struct local_totals *totals = access->in_callee ? &unit->callees : &unit->own;

        totals->bytes[access->role][access->is_store] += access->width_bytes;
        unit->indexes_local_memory |= access->role == ROLE_UNKNOWN && access->slot < 0;
        if (access->role == ROLE_SPILL && access->slot >= 0)
            unit->lowest_spill_slot = MIN(unit->lowest_spill_slot, access->slot);
    }
    unit->access_count = cubin->accesses.count;
    unit->measured = true;
    return true;
}
