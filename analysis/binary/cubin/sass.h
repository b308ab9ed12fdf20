/* What the static analysis asks of machine instructions, for sm_70 and later. */
#pragma once

#include "analysis/binary/cubin.h"
#include "isa/isa.h"

#define SASS_INSTRUCTION_BYTES ISA_INSTRUCTION_BYTES
#define SASS_STACK_POINTER 1

struct sass {
    const uint8_t *bytes;
};

/* Must come before any other call. Thread-safe. */
void sass_prepare(void);

static inline size_t sass_count(struct bytes code)
{
    return code.size / SASS_INSTRUCTION_BYTES;
}

static inline struct sass sass_at(struct bytes code, size_t index)
{
    return (struct sass){code.data + index * SASS_INSTRUCTION_BYTES};
}

/* For each isa_code, its enum memory_operation plus 1, or 0. */
extern uint8_t sass_memory_operations[ISA_CODE_COUNT];

/* MEMORY_OPERATION_COUNT for any other instruction, or one that is predicated off for good. */
static inline enum memory_operation sass_memory_operation(struct sass instruction)
{
    unsigned number = sass_memory_operations[isa_code(instruction.bytes)];

    return number && !isa_never_runs(instruction.bytes) ? number - 1 : MEMORY_OPERATION_COUNT;
}

/* A test for the hottest loop, with one branch that is rarely taken. */
static inline bool sass_may_be_local(struct sass instruction)
{
    return sass_memory_operations[isa_code(instruction.bytes)] - 1U <= MEMORY_LOCAL_STORE;
}

/* A memory instruction moves 1 << this many bytes for each thread. */
unsigned sass_width_shift(struct sass instruction, unsigned arch);

struct isa_access sass_local_operands(struct sass instruction, unsigned arch);

struct sass_flow {
    bool falls_through;
    bool jumps;
    int64_t distance; /* of the jump, in instructions from the next one */
    bool is_call;     /* within the section; through a pointer unless it also jumps */
};

/* An indirect branch neither jumps nor falls through: an attribute lists its targets. */
struct sass_flow sass_flow(struct sass instruction, unsigned arch);
