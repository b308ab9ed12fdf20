/* An open cubin, for the files of this directory. */
#pragma once

#include "analysis/binary/cubin_contents.h"
#include "analysis/binary/elf_file.h"
#include "base/array.h"
#include "base/map.h"

#define FIRST_DECODED_ARCH 70
#define STACK_UNKNOWN UINT32_MAX

/* Why an instruction touches a thread's local memory. */
enum local_role {
    ROLE_SPILL,
    ROLE_SAVED_REGISTER, /* a spill by ptxas's count, though it has no mark */
    ROLE_SHARED_SPILL,
    ROLE_ARRAY,
    ROLE_UNKNOWN, /* a spill or an array: the marks are absent */
    ROLE_COUNT,
};

struct local_access {
    uint32_t instruction; /* its index in the unit */
    int32_t slot;         /* its offset from the stack pointer; -1 if addressed another way */
    uint8_t role;         /* enum local_role */
    uint8_t width_bytes;
    uint8_t data_register;
    bool is_store;
    bool in_callee;
};

/* Bytes by role, then loads and stores. */
struct local_totals {
    uint64_t bytes[ROLE_COUNT][2];
};

struct function {
    const char *name;
    uint32_t symbol;
    uint32_t unit;
    uint64_t offset;
    bool is_kernel;
    bool is_unreachable; /* see unit_find_reachable */
    uint32_t registers, frame_bytes, stack_bytes;
};

/* A code section: one function, and the copies of callees that the compiler put behind it. */
struct code_unit {
    const struct elf_section *text;
    struct bytes attributes;
    uint64_t shared_bytes;
    uint32_t bank2_section;
    uint32_t first_function, function_count;
    uint32_t first_call, call_count;
    bool calls_outside; /* a function that this cubin does not define */
    uint32_t visit;

    /* Set by unit_measure. */
    bool measured;
    struct local_totals own, callees;
    enum cause unknown_cause;  /* of any ROLE_UNKNOWN */
    bool indexes_local_memory; /* some ROLE_UNKNOWN has no fixed slot, so there is an array */
    int32_t lowest_spill_slot;
    uint32_t access_count;

    /* Worked out on first use. */
    uint64_t hash;
    struct memory_instructions *instructions;
    bool *in_loop; /* see unit_find_loops */
};

struct call {
    uint32_t from, to; /* units */
};

struct relocation_tables {
    struct bytes without_addends, with_addends;
};

struct cubin {
    struct elf_file elf;
    struct arch arch;
    unsigned toolkit; /* 126 for CUDA 12.6; 0 where only the kernels say */
    struct bytes symbols, symbol_sections, symbol_names;
    uint64_t constant_bytes;

    ARRAY(struct code_unit) units;
    ARRAY(struct function) functions; /* by unit, then offset */
    ARRAY(uint32_t) kernels;          /* indices of functions */
    uint32_t *unit_of_section;        /* these two hold an index plus 1, or 0 */
    uint32_t *function_of_symbol;
    ARRAY(struct call) calls; /* by caller */

    /* Built on first use. */
    struct map kernel_of_name;
    struct line_table *lines, *ptx_lines;
    ARRAY(const char *) ptx_text; /* by line */
    struct relocation_tables *relocations_of_section;

    /* Results of the latest call that fills each. */
    ARRAY(uint32_t) reached;
    ARRAY(struct local_access) accesses;
    uint32_t visit;
};

static inline const struct function *cubin_kernel(const struct cubin *cubin, size_t kernel)
{
    return &cubin->functions.items[cubin->kernels.items[kernel]];
}

/* These two need an index below cubin_symbol_count. */
Elf64_Sym cubin_read_symbol(const struct cubin *cubin, size_t index);
uint32_t cubin_symbol_section(const struct cubin *cubin, size_t index);
/* The unit that a symbol lies in and its offset there. False for any other symbol. */
bool cubin_symbol_place(const struct cubin *cubin, uint64_t symbol, uint32_t *unit,
                        uint64_t *offset);

/* sections.c. Reads the line table in the section of that name. NULL when memory runs out. */
struct line_table *cubin_read_lines(struct cubin *cubin, const char *name);

/* calls.c. These return false when memory runs out. */
bool cubin_read_calls(struct cubin *cubin);
/* Fills cubin->reached with `unit`, then every unit that it can call. */
bool cubin_reach(struct cubin *cubin, uint32_t unit);

/* reachable.c. Marks the functions of a kernel's unit that the kernel never calls. */
bool unit_find_reachable(struct cubin *cubin, const struct code_unit *unit);

/* local.c. Fills cubin->accesses, in the order of the code. */
bool unit_list_accesses(struct cubin *cubin, struct code_unit *unit);
bool unit_measure(struct cubin *cubin, struct code_unit *unit);

/* loops.c. Sets `in_loop`: for each instruction, whether control can come back to it. */
bool unit_find_loops(const struct cubin *cubin, struct code_unit *unit);

/* stack_causes.c. Adds to the kernel's figures, with cubin->reached as they left it. */
bool cubin_explain_stack(struct cubin *cubin, size_t kernel, struct figures *figures);
