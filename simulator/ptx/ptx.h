/*
 * A PTX module as plain, immutable data, with every name resolved.
 *
 * The parser knows PTX's grammar but not its instruction set. Any opcode parses, with any operands,
 * so that an instruction nobody implements blocks only the kernels that need it. Whoever gives an
 * instruction meaning must check the number and kinds of its operands.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/arena.h"
#include "base/error.h"
#include "base/map.h"
#include "simulator/ir/types.h"

#define PTX_MAX_TEXT_BYTES (1 * GIB)
#define PTX_MAX_NESTING 64                 /* of scopes, initializers and expressions */
#define PTX_MAX_REGISTERS (1U << 22)       /* used by one function */
#define PTX_MAX_OPERANDS 256               /* of one instruction, and in one {vector} */
#define PTX_MAX_MODIFIERS 24               /* of one instruction */
#define PTX_MAX_VARIABLE_BYTES (256 * GIB) /* of one variable */
#define PTX_MAX_FRAME_BYTES (16 * MIB)     /* a function's parameters, and its local variables */
#define PTX_MAX_PADDING_BYTES (16 * MIB)   /* left out between the values of initializers */
#define PTX_MAX_RANGE_NAMES (1U << 18)   /* that a module makes with name<count>, registers apart */
#define PTX_UNSIZED_PARAMETER_BYTES 1024 /* the room of a function's last parameter, `name[]` */
#define PTX_MAX_ALIGNMENT (1U << 20)

#define PTX_NO_REGISTER UINT32_MAX

/* An address inside an initializer: `size` bytes at `offset` take (address + addend) >> shift. */
struct ptx_relocation {
    uint64_t offset;
    uint8_t size, shift;
    bool generic; /* generic(name), not the address within the variable's own space */
    const struct ptx_variable *variable; /* exactly one of these two is set */
    const struct ptx_function *function;
    int64_t addend;
};

struct ptx_variable {
    const char *name;
    enum ir_space space;
    enum ir_type type;   /* of an element */
    uint8_t vector;      /* 1, or the N of .vN */
    uint64_t size_bytes; /* 0 for `name[]`, as dynamic shared memory is declared */
    uint32_t alignment;  /* a power of two */
    bool is_extern;      /* declared but not defined here */
    bool is_managed;

    /* Global, constant and shared variables, wherever declared: the place in module->variables. */
    uint32_t index;
    /*
     * IR_LOCAL: the offset within the function's local_bytes.
     * IR_PARAM, with is_kernel_parameter: the offset within the kernel's parameter_bytes.
     * IR_PARAM otherwise (a function's parameters and results, and the arguments and results of
     * the calls it makes): the offset within the function's call_bytes.
     * IR_REGISTER (a function's parameter or result passed in a register): that register, or
     * the first of a vector's.
     */
    uint32_t offset;
    bool is_kernel_parameter;

    const uint8_t *initial; /* the first initial_bytes; the rest is zero */
    uint64_t initial_bytes;
    const struct ptx_relocation *relocations;
    uint32_t relocation_count;
};

enum ptx_operand_kind {
    PTX_OPERAND_NONE,
    PTX_OPERAND_REGISTER, /* reg, plus value; `negated` for !%p and -%r */
    PTX_OPERAND_SPECIAL, /* name, such as "%tid.x" or "%laneid": any undeclared %word; plus value */
    PTX_OPERAND_INTEGER, /* value; WARP_SZ arrives as 32 */
    PTX_OPERAND_F32,     /* value holds the 32 bits of 0f3F800000 */
    PTX_OPERAND_F64,     /* value holds the 64 bits of 0d3FF0000000000000, or of 1.0 */
    PTX_OPERAND_VARIABLE, /* the address of `variable`, plus value */
    PTX_OPERAND_FUNCTION, /* function */
    PTX_OPERAND_LABEL,    /* value: an instruction's index, or instruction_count for the end */
    PTX_OPERAND_ADDRESS,  /* [reg+value], [variable+value] or [value]; in a[reg], reg is an index */
    PTX_OPERAND_SINK,     /* _ */
    PTX_OPERAND_VECTOR,   /* elements of {a, b}, or of a whole .v2 or .v4 register */
    PTX_OPERAND_PAIR,     /* elements of d|p */
    PTX_OPERAND_LIST,     /* elements of a call's (a, b), of [texture, {x}], of .branchtargets */
    PTX_OPERAND_SELECTED, /* a part of reg, as video instructions take: name is "b0", "h10"... */
};

struct ptx_operand {
    uint8_t kind; /* enum ptx_operand_kind */
    uint8_t type; /* enum ir_type: a REGISTER's, as declared */
    bool negated;
    uint32_t reg; /* an index into function->registers, or PTX_NO_REGISTER */
    union {
        int64_t value;
        uint32_t count; /* of elements */
    };
    union {
        const struct ptx_variable *variable; /* NULL in an address that names none */
        const struct ptx_function *function;
        const struct ptx_operand *elements;
        const char *name;
    };
};

static inline bool ptx_has_elements(const struct ptx_operand *operand)
{
    return operand->kind == PTX_OPERAND_VECTOR || operand->kind == PTX_OPERAND_PAIR ||
           operand->kind == PTX_OPERAND_LIST;
}

/* An instruction's dotted name, taken apart. Instructions that are spelled alike share one. */
struct ptx_mnemonic {
    const char *text;    /* "ld.volatile.shared::cta.v4.f32" */
    const char *opcode;  /* "ld" */
    enum ir_space space; /* the first one named, else IR_GENERIC; shared::cta is IR_SHARED */
    uint8_t vector;      /* 1, or the N of .vN */
    uint8_t type_count, modifier_count;
    enum ir_type types[6];        /* in the order written; the rest are IR_NO_TYPE */
    const char *const *modifiers; /* every word after the opcode, types too, without dots */
};

struct ptx_location {
    uint32_t file, line, column;           /* see ptx_file_name; line 0 is compiler-made code */
    const struct ptx_location *inlined_at; /* the call that was inlined, or NULL; never a cycle */
};

/* `call` always has three operands: a LIST of results, the callee, and a LIST of arguments. */
struct ptx_instruction {
    const struct ptx_mnemonic *mnemonic;
    const struct ptx_operand *operands;
    const struct ptx_location *location; /* NULL without line information */
    uint32_t ptx_line;
    uint32_t guard; /* the predicate register of @%p, or PTX_NO_REGISTER */
    uint16_t operand_count;
    bool guard_negated;
    bool is_branch_target; /* some operand names a label here; debug labels do not count */
};

/* Only registers that are used get an index. Each element of a vector register has its own. */
struct ptx_register {
    enum ir_type type;
};

struct ptx_function {
    const char *name;
    uint32_t index; /* in module->functions */
    uint32_t ptx_line;
    bool is_kernel;
    bool is_defined;    /* false for vprintf, malloc and others that are only declared */
    bool address_taken; /* named anywhere but as a call's callee: an indirect call may reach it */

    const struct ptx_variable *const *parameters, *const *results;
    uint32_t parameter_count, result_count;
    /* See ptx_variable.offset. Sibling scopes share bytes of call_bytes. */
    uint32_t parameter_bytes, call_bytes, local_bytes;
    uint32_t local_alignment;

    const struct ptx_register *registers;
    uint32_t register_count;
    const struct ptx_instruction *instructions;
    uint32_t instruction_count;

    /* Zero where not declared; otherwise all three dimensions are at least 1. */
    uint32_t max_threads[3], required_threads[3], required_cluster[3];
    uint32_t max_registers;
};

struct ptx_module {
    unsigned version;   /* 87 for ".version 8.7" */
    unsigned target;    /* 90 for sm_90 and sm_90a */
    char target_suffix; /* 'a', 'f' or 0 */

    const struct ptx_function *const *functions; /* in order of first declaration */
    uint32_t function_count;
    const struct ptx_variable *const
        *variables; /* global, constant and shared; in that order too */
    uint32_t variable_count;

    struct map function_names, file_names;
    struct arena arena;
};

/*
 * Parses `size` bytes, which need no terminator and are not kept. A NUL counts as a line's end,
 * which is how a -lineinfo cubin stores its PTX. On failure, returns NULL with a message that
 * starts "PTX line N: ".
 *
 * The text may be several translation units, one after another, as -rdc=true makes. They are
 * linked: .extern names find .visible and .weak ones, and all others stay private to their unit.
 */
struct ptx_module *ptx_parse(const char *text, size_t size, struct error *err);
/* Accepts NULL. */
void ptx_free(struct ptx_module *module);

/* These return NULL where there is none. */

const char *ptx_file_name(const struct ptx_module *module, uint32_t file);

bool ptx_is(const struct ptx_instruction *instruction, const char *opcode);
/* Whether a modifier such as "rn" or "shared::cluster" is present. */
bool ptx_has(const struct ptx_instruction *instruction, const char *modifier);
/* The position in `choices`, which ends with NULL, of the first modifier found there; or -1. */
int ptx_choice(const struct ptx_instruction *instruction, const char *const choices[]);

/* Whether `word` is in a list such as "ld st". */
bool ptx_word_among(const char *word, const char *words);

/* An INTEGER, F32 or F64 operand as the bits of `type`: 0f3F800000 as an .f64 is 1.0. */
uint64_t ptx_constant_bits(const struct ptx_operand *operand, enum ir_type type);
