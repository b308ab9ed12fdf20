/*
 * A cubin as the simulator sees it: plain data, with nothing of ELF left. Whoever loads the cubin
 * owns all of it, and keeps it for as long as the module that was made from it.
 */
#pragma once

#include "simulator/simulator.h"

#define SIM_NO_VARIABLE UINT32_MAX

/* ---- Code addresses ---- */

/*
 * Code has no place in memory, so its addresses are invented: the section's number, from 1, in the
 * high word, and the offset in the low one. The functions that the driver supplies lie below that.
 */
static inline uint64_t sim_code_address(uint32_t section, uint32_t offset)
{
    return (uint64_t)(section + 1) << 32 | offset;
}

/* These two may lie outside the module: check them against its counts. */
static inline uint32_t sim_code_section_at(uint64_t address)
{
    return (uint32_t)(address >> 32) - 1;
}

static inline uint64_t sim_external_at(uint64_t address)
{
    return address / 16 - 1;
}

static inline uint64_t sim_external_address(uint32_t external)
{
    return 16 * ((uint64_t)external + 1);
}

/* ---- Relocations ---- */

enum sim_relocation_kind {
    SIM_RELOCATE_POINTER,     /* eight bytes of a constant bank or a variable */
    SIM_RELOCATE_LOW_WORD,    /* an instruction's 32-bit immediate: MOV R20, 32@lo(x) */
    SIM_RELOCATE_HIGH_WORD,   /* MOV R21, 32@hi(x) */
    SIM_RELOCATE_CALL_TARGET, /* the immediate of CALL.ABS */
};

/* Replaces a field by the variable's address plus the addend. */
struct sim_relocation {
    enum sim_relocation_kind kind;
    uint32_t offset;   /* of the instruction or the pointer */
    uint32_t variable; /* SIM_NO_VARIABLE where the addend is a whole code address */
    uint64_t addend;
};

/* Bytes as the file has them. Relocations are sorted by offset, and lie inside the bytes. */
struct sim_relocatable {
    const uint8_t *bytes; /* not aligned */
    size_t size;
    const struct sim_relocation *relocations;
    size_t relocation_count;
};

/* ---- Code ---- */

struct sim_code_function {
    const char *name; /* mangled */
    uint32_t offset;
};

/* Where the BRX at `offset` may go. The compiler's word: the code itself reads bank 2. */
struct sim_indirect_branch {
    uint32_t offset;
    const uint32_t *targets;
    size_t target_count;
};

/*
 * A whole-program build gives a kernel one section, with copies of its callees behind it. They are
 * reached by CALL.REL, and RET.REL adds the section's start to an offset in a register pair. A
 * function pointer is then an offset into bank 2, which holds the function's offset in the section,
 * for `CALL.REL Rn`. The driver's functions are reached by `CALL.ABS Rn`, with Rn from bank 4.
 *
 * With -rdc or -G each function has a section, and there is no bank 4. Variables, callees, function
 * pointers and return addresses are all relocations, for CALL.ABS and RET.ABS.
 *
 * Either way, arguments start at R4, a result is in R4, and an absolute call returns to R20:R21.
 */
struct sim_code_section {
    struct sim_relocatable code;
    /* Of a kernel's section; it serves the kernel's callees too, whatever section they are in. */
    struct sim_relocatable bank2;

    const struct sim_code_function *functions; /* by offset */
    size_t function_count;
    const struct sim_indirect_branch *indirect_branches;
    size_t indirect_branch_count;
    /* The offsets, in order, of the loads and stores that spill or save a register. */
    const uint32_t *spills;
    size_t spill_count;
    /* Every other section that this one can reach by calls, direct or not. */
    const uint32_t *callees;
    size_t callee_count;
};

struct sim_code_kernel {
    /* `shared_bytes` leaves out the driver's reserve. `local_bytes` is the stack, with callees. */
    struct sim_kernel_info info;
    uint32_t section;         /* the kernel starts at its offset 0 */
    uint32_t parameter_start; /* in bank 0, where their offsets count from; 0 without any */
    /*
     * The shared address of the first variable: 0, or from sm_90 the end of the reserved KiB.
     * Dynamic shared memory follows at `shared_start + info.shared_bytes`, which is aligned for it.
     */
    uint32_t shared_start;
    /* False if calls recurse or leave the module, which may need more than `info.local_bytes`. */
    bool stack_is_known;
    uint32_t registers;
    uint32_t cluster[3]; /* zeros unless the kernel fixes its cluster's shape */
};

/* ---- Variables ---- */

/* The loader gives each variable its place and its first value. The simulator only needs places. */
struct sim_code_variable {
    struct sim_variable info;       /* names of local symbols may repeat */
    uint32_t bank3_offset;          /* of a constant */
    struct sim_relocatable initial; /* empty for zeros */
};

/* ---- The whole ---- */

struct sim_machine_code {
    unsigned arch; /* 90 for sm_90 and sm_90a */

    const struct sim_code_kernel *kernels;
    size_t kernel_count;
    const struct sim_code_variable *variables;
    size_t variable_count;
    /* Functions that the driver supplies: vprintf, __assertfail, malloc, free and so on. */
    const char *const *externals;
    size_t external_count;

    /*
     * The variable that is all of bank 3, or SIM_NO_VARIABLE. The host may change it between
     * launches, so c[3][x] is read from the launch's memory, at its address plus x; that address is
     * also the bank's generic one. Each __constant__ variable is placed inside it.
     */
    uint32_t bank3;
    struct sim_relocatable bank4; /* addresses of variables and of the driver's functions */

    /*
     * Sections are read on first use, since a library's cubin may hold thousands. The results of
     * both functions last as long as the description. Calls must not overlap.
     */
    size_t section_count;
    /* NULL, with the reason in err, for code that is damaged or still needs a linker. */
    const struct sim_code_section *(*section)(const struct sim_machine_code *code, uint32_t section,
                                              struct error *err);
    /* NULL without line information. */
    const struct sim_location *(*locate)(const struct sim_machine_code *code, uint32_t section,
                                         uint32_t offset);
};
