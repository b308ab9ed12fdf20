/* What it takes to run a cubin's code: its symbols, data, relocations and source lines. */
#pragma once

#include "analysis/binary/cubin.h"
#include "analysis/binary/cubin/lines.h"

/* ---- Symbols ---- */

enum symbol_kind {
    SYMBOL_OTHER,
    SYMBOL_CODE,
    SYMBOL_EXTERNAL_FUNCTION,
    SYMBOL_GLOBAL,   /* a variable in global memory */
    SYMBOL_CONSTANT, /* a variable in constant bank 3 */
};

struct cubin_symbol {
    const char *name; /* never NULL */
    enum symbol_kind kind;
    uint32_t unit; /* of code */
    uint64_t offset, size;
    bool is_managed;
    bool is_initialized; /* a variable in DATA_INITIALIZED or DATA_BANK3, at `offset` */
};

size_t cubin_symbol_count(const struct cubin *cubin);
/* An index past the end gives SYMBOL_OTHER. */
struct cubin_symbol cubin_symbol(const struct cubin *cubin, size_t index);

/* ---- Sections ---- */

/* NVIDIA's numbers, for those that a linked cubin still holds. */
enum relocation_type {
    RELOCATION_ADDRESS = 0x02, /* 64 bits, in the symbol's own space */
    RELOCATION_GENERIC_ADDRESS = 0x04,
    RELOCATION_DESCRIPTOR = 0x23, /* 64 bits that name a kernel to the device runtime */
    RELOCATION_LOW_WORD = 0x38,
    RELOCATION_HIGH_WORD = 0x39,
    RELOCATION_CALL_BEFORE_SM90 = 0x3a,
    RELOCATION_DESCRIPTOR_LOW_WORD = 0x3e,
    RELOCATION_DESCRIPTOR_HIGH_WORD = 0x3f,
    RELOCATION_YIELD_OPCODE = 0x44, /* these two let the driver turn YIELD into NOP */
    RELOCATION_YIELD_PREDICATE = 0x45,
    RELOCATION_CALL = 0x4b,
};

struct cubin_relocation {
    uint64_t offset, addend;
    uint32_t symbol;
    uint32_t type;        /* enum relocation_type, or another */
    bool addend_in_place; /* the field itself holds it */
};

struct cubin_section {
    struct bytes content;
    const struct cubin_relocation *relocations; /* by offset */
    size_t relocation_count;
};

/* Section 0 is empty, and stands for one that is absent. False when memory runs out. */
bool cubin_read_section(struct cubin *cubin, uint32_t section, struct arena *arena,
                        struct cubin_section *into);

enum data_section {
    DATA_INITIALIZED, /* the global variables that do not start as zeros */
    DATA_BANK3,       /* the __constant__ variables */
    DATA_BANK4,       /* addresses */
};

uint32_t cubin_find_section(const struct cubin *cubin, enum data_section which);

/* ---- Code. A unit is a section of it: one function, and the copies of its callees. ---- */

size_t cubin_unit_count(const struct cubin *cubin);

struct kernel_start {
    uint32_t unit;
    uint32_t parameter_start; /* in constant bank 0 */
    uint32_t shared_start;
};

struct kernel_start cubin_kernel_start(const struct cubin *cubin, size_t kernel);

struct offset_list {
    uint32_t *items;
    size_t count;
};

struct jump_table {
    uint32_t offset;
    struct offset_list targets;
};

struct unit_function {
    const char *name; /* of a callee's copy, the callee's own */
    uint32_t offset;
};

struct cubin_unit {
    uint32_t code_section, bank2_section;
    struct unit_function *functions;
    size_t function_count;
    struct jump_table *jump_tables;
    size_t jump_table_count;
    struct offset_list spills;  /* saved registers included */
    struct offset_list callees; /* the other units that calls can reach */
};

/* The lists are in `arena`. False when memory runs out. */
bool cubin_read_unit(struct cubin *cubin, uint32_t unit, struct arena *arena,
                     struct cubin_unit *into);

/* Whether any function's address is taken, as for a virtual call. */
bool cubin_has_function_pointers(const struct cubin *cubin);

/* Belongs to the cubin, and is empty without -lineinfo. NULL when memory runs out. */
const struct line_table *cubin_lines(struct cubin *cubin);
/* By how much that table overstates an instruction's line, in code from Triton. */
uint32_t cubin_line_excess(struct cubin *cubin, uint32_t unit, uint64_t offset);
/* The line of PTX that an instruction was made from; 0 without -lineinfo. */
uint32_t cubin_ptx_line(struct cubin *cubin, uint32_t unit, uint64_t offset);
