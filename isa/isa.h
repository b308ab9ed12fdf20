/*
 * Machine instructions of sm_75 to sm_121, decoded. NVIDIA does not publish the encoding, so an
 * instruction with any bit that the table does not explain is refused.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define ISA_FIRST_ARCH 75
#define ISA_LAST_ARCH 121
#define ISA_INSTRUCTION_BYTES 16U
#define ISA_CODE_COUNT 4096
#define ISA_MAX_OPERANDS 9
#define ISA_TEXT_BYTES 256

/* RZ, URZ and SRZ, on every architecture. */
#define ISA_ZERO 255
/* PT and UPT. */
#define ISA_TRUE 7

/* opcodes.def gives the operands of each. */
enum isa_opcode {
    OP_UNKNOWN,
#define OPCODE(name) OP_##name,
#include "isa/opcodes.def"
#undef OPCODE
    ISA_OPCODE_COUNT,
};

enum isa_modifier {
    MOD_NONE,
#define MODIFIER(name) MOD_##name,
#define SPELLED(name, text) MOD_##name,
#include "isa/modifiers.def"
#undef MODIFIER
#undef SPELLED
    ISA_MODIFIER_COUNT,
};

#define ISA_FIRST_HINT MOD_EF

enum isa_operand_kind {
    ISA_ABSENT,
    ISA_REGISTER,
    ISA_UNIFORM_REGISTER,
    ISA_PREDICATE,
    ISA_UNIFORM_PREDICATE,
    ISA_IMMEDIATE,        /* `value`: all 64 bits of a double; of 32 bits, ignore the rest */
    ISA_CONSTANT,         /* c[bank][number + uniform + value] */
    ISA_ADDRESS,          /* [number * scale + uniform + value] */
    ISA_SPECIAL_REGISTER, /* `number` is an enum isa_special_register */
    ISA_BARRIER,          /* a convergence barrier, B0 to B15 */
    ISA_TARGET,           /* `value` is a distance in bytes from the next instruction */
    ISA_PREDICATE_FILE,   /* PR or UPR */
    ISA_SCOREBOARD,
    ISA_GROUP_SCOREBOARD,
    ISA_DIMENSIONS,        /* of a texture, in `number` */
    ISA_RETURN_ADDRESS,    /* `number` is 0 for the lower word, 1 for the upper */
    ISA_DESCRIPTOR,        /* of a cache policy, in `uniform` */
    ISA_MATRIX_DESCRIPTOR, /* in `uniform` and the registers after it */
};

/* The part of a register that is read. ISA_WHOLE is also its lowest byte or half, and H1_H0. */
enum isa_selector {
    ISA_WHOLE,
    ISA_F32, /* a float, in place of a pair of halves */
    ISA_H0_H0,
    ISA_H1_H1,
    ISA_H0_NH1,
    ISA_B0,
    ISA_B1,
    ISA_B2,
    ISA_B3,
    ISA_H0,
    ISA_H1,
    ISA_SIGN,  /* its top bit, as a predicate */
    ISA_HI_LO, /* a pair of floats */
    ISA_LO_HI, /* the same, swapped */
    ISA_ROW,   /* the layout of a matrix */
    ISA_COLUMN,
};

enum isa_special_register {
#define SPECIAL(number, name, text, since) SR_##name = (number),
#include "isa/special_registers.def"
#undef SPECIAL
};

struct isa_operand {
    uint8_t kind;     /* enum isa_operand_kind */
    uint8_t number;   /* of a register or predicate; an address's base; a constant's index */
    uint8_t selector; /* enum isa_selector */
    bool negate, absolute;
    bool complement; /* ~R, and !P */

    /* Of addresses and constants. A register that is not there is ISA_ZERO. */
    uint8_t bank;
    uint8_t uniform;    /* added; a pair in the global and generic spaces under .E */
    uint8_t descriptor; /* a uniform pair that is no part of the address */
    uint8_t scale;      /* of the base: 1, 4, 8 or 16 */
    bool wide;          /* the base is a pair; otherwise it is zero-extended */

    int64_t value;
};

#define ISA_MODIFIER_WORDS ((ISA_MODIFIER_COUNT + 63) / 64)

struct isa_modifiers {
    uint64_t words[ISA_MODIFIER_WORDS];
};

struct isa_instruction {
    enum isa_opcode opcode;
    bool uniform; /* runs on the uniform datapath: UIADD3 is OP_IADD3, and ULDC and LDCU OP_LDC */
    uint8_t operand_count;
    uint8_t width_bytes; /* that a memory instruction moves for each thread; otherwise 0 */

    /*
     * Each of these is an enum isa_modifier, MOD_NONE where the opcode has no such thing. They
     * hold the default too, which nvdisasm does not print, and they are not in `modifiers`.
     */
    uint16_t type;         /* of the operation or its result: S32, U8, F16, B64... */
    uint16_t source_type;  /* of a conversion's source; of a matrix product's A */
    uint16_t source_type2; /* of B, in a matrix or dot product */
    uint16_t rounding;     /* RN, RM, RP or RZ, also for .FLOOR, .CEIL and .TRUNC */
    uint16_t comparison;   /* F, LT ... GEU, T */
    uint16_t boolean;      /* AND, OR or XOR, with the predicate source */
    uint16_t operation;    /* which function, atomic, vote, shuffle, barrier or permutation */
    uint16_t shape;        /* of a matrix */

    uint16_t columns; /* of a warp group's product, whose `shape` gives only the depth */

    /* The rest of what nvdisasm prints. Cache hints, orderings and scopes are among them. */
    struct isa_modifiers modifiers;

    struct isa_operand guard;
    struct isa_operand operands[ISA_MAX_OPERANDS];
};

/*
 * Decodes 16 bytes of code for sm_`arch`. False if they hold anything unknown. `instruction` then
 * has the opcode, if that is known, and a best reading that may be described but must not be run.
 * Allocates nothing; thread-safe.
 */
bool isa_decode(unsigned arch, const void *code, struct isa_instruction *instruction);

/* Whether the best reading of such an instruction has the operands that opcodes.def gives it. */
static inline bool isa_is_outlined(enum isa_opcode opcode)
{
    return opcode >= OP_LDTM;
}

/* The bits of an instruction that decide its opcode: below ISA_CODE_COUNT. */
static inline unsigned isa_code(const void *code)
{
    const uint8_t *bytes = code;

    return (bytes[0] | bytes[1] << 8) % ISA_CODE_COUNT;
}

/* Whether the guard is !PT. */
static inline bool isa_never_runs(const void *code)
{
    return ((const uint8_t *)code)[1] >> 4 == 0xf;
}

/* The peeks are quick, and do not ask whether the other bits are understood. */
enum isa_opcode isa_opcode_of(unsigned arch, unsigned code);

static inline enum isa_opcode isa_peek(unsigned arch, const void *code)
{
    return isa_opcode_of(arch, isa_code(code));
}

unsigned isa_peek_width(unsigned arch, const void *code);

struct isa_access {
    uint8_t base, data; /* registers */
    int32_t offset;
};

/* For a local or shared load or store. */
struct isa_access isa_peek_access(unsigned arch, const void *code);

/* "IADD3", "FTZ". */
const char *isa_opcode_name(enum isa_opcode opcode);
const char *isa_modifier_name(enum isa_modifier modifier);

/* Writes nvdisasm's text for the code at `address`, without the semicolon. False if refused. */
bool isa_print(unsigned arch, const void *code, uint64_t address, char text[ISA_TEXT_BYTES]);

static inline bool isa_has(const struct isa_instruction *instruction, enum isa_modifier modifier)
{
    return (instruction->modifiers.words[modifier / 64] >> (modifier % 64)) & 1;
}

/* Like isa_has, and removes the modifier, so that isa_first_modifier finds what was overlooked. */
static inline bool isa_take(struct isa_instruction *instruction, enum isa_modifier modifier)
{
    bool present = isa_has(instruction, modifier);

    instruction->modifiers.words[modifier / 64] &= ~(1ULL << (modifier % 64));
    return present;
}

/* Removes the modifiers that concern only caches, ordering and scheduling. */
void isa_drop_hints(struct isa_instruction *instruction);

/* MOD_NONE if there is none. */
enum isa_modifier isa_first_modifier(const struct isa_instruction *instruction);
