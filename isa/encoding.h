/* The structure of the table of encodings. table/notation.h is the way to write one. */
#pragma once

#include "isa/isa.h"

enum field_kind {
    FIELD_END,

    /* Each of these governs the `value` fields after it. */
    FIELD_IF, /* the bits equal `expected` */
    FIELD_IF_NOT,
    FIELD_SINCE, /* the architecture is `expected` or later */
    FIELD_BEFORE,

    FIELD_FIXED,   /* the bits must equal `expected` */
    FIELD_IGNORED, /* the bits are known to mean nothing here */

    /* The bits index `choices`. The kind says where the modifier goes. */
    FIELD_FLAG,
    FIELD_TYPE,
    FIELD_ACCESS, /* the type, and from it the width */
    FIELD_WIDTH,
    FIELD_SOURCE_TYPE,
    FIELD_SOURCE_TYPE2,
    FIELD_ROUNDING,
    FIELD_COMPARISON,
    FIELD_BOOLEAN,
    FIELD_OPERATION,
    FIELD_SHAPE,
    FIELD_WORD,   /* is only printed */
    FIELD_SUFFIX, /* a flag that is printed after the latest operand */
    FIELD_COLUMNS,

    /* Each of these starts the next operand. */
    FIELD_REGISTER,
    FIELD_PREDICATE,
    FIELD_SOURCE,   /* a register, with the bits that alter it */
    FIELD_SOURCE_B, /* the operand form decides what these three are, and where */
    FIELD_SOURCE_C,
    FIELD_SOURCE_WIDE,
    FIELD_IMMEDIATE,
    FIELD_NUMBERED, /* of the kind in `expected`, and below `value` */
    FIELD_SPECIAL_REGISTER,
    FIELD_TARGET, /* of the kind in `expected` */
    FIELD_CONSTANT,
    FIELD_ADDRESS, /* of the kind in `expected` */
    FIELD_IMPLIED, /* has no bits: of the kind in `expected`, and numbered `value` */

    FIELD_PLACE, /* the next operand has the place `value` */

    /* Each of these adds to the latest operand. */
    FIELD_SELECTOR,
    FIELD_UPPER_BITS, /* of an immediate, above the `value` bits that it has */
    FIELD_COMPLEMENT,
    FIELD_BASE,
    FIELD_OFFSET, /* in units of `value` bytes */
    FIELD_SCALE,
    FIELD_PAIR,
    FIELD_UNIFORM,
    FIELD_DESCRIPTOR,
};

/* How an operand is read and printed. */
enum style {
    UNIFORM = 1 << 0,  /* even where the instruction is not */
    NEGATE = 1 << 1,   /* has a bit that negates it; under .X, that complements it */
    ABSOLUTE = 1 << 2, /* has a bit for its absolute value */
    NOT = 1 << 3,      /* has a bit that complements it */
    SWIZZLE = 1 << 4,  /* has bits that choose among its halves */
    PART = 1 << 5,     /* has bits that choose a byte or half, if the source type is that small */
    INVERTED = 1 << 6, /* a predicate whose number is stored as its complement */

    SIGNED = 1 << 7, /* these four tell what an immediate is */
    FLOAT = 1 << 8,
    DOUBLE = 1 << 9,
    HALVES = 1 << 10,

    OPTIONAL = 1 << 11, /* is not printed if it is PT, RZ, or the immediate in `value` */
    HIDDEN = 1 << 12,
    JOINED = 1 << 13,       /* follows the operand before it without a comma */
    SHOW_UNIFORM = 1 << 14, /* an address that is printed with its uniform register, even URZ */
    SHOW_PAIR = 1 << 15,    /* the same for .64 or .U32 */
    SHOW_BASE = 1 << 16,    /* the same for RZ */
    UPPER_WORD = 1 << 18,   /* an immediate that is the upper word of a double */
    SET = 1 << 17,          /* an immediate that is printed as the numbers of its bits */
};

/*
 * A choice packs up to three modifiers. The first goes where its field says, and the others are
 * flags or a rounding. 0 is a choice that is refused.
 */
#define CHOICE_BITS 10
#define CHOICE_MASK ((1U << CHOICE_BITS) - 1)
#define CHOICE_QUIET (1U << 30)   /* the first is not printed */
#define CHOICE_RESPELT (1U << 31) /* the second is only the way to print the first */

struct field {
    uint8_t kind;     /* enum field_kind */
    uint8_t at, bits; /* within the 128-bit word */
    uint8_t value;
    uint32_t expected;
    uint32_t style; /* enum style */
    uint32_t choice_count;
    const uint32_t *choices;
};

struct encoding {
    enum isa_opcode opcode;
    uint16_t code;        /* bits 0 to 11; with `forms`, bits 0 to 8 */
    uint8_t forms;        /* the set of values that bits 9 to 11 may have */
    uint8_t since, until; /* the first and last architecture; 0 sets no limit */
    bool uniform;
    uint16_t twin;              /* the code of the same instruction on the uniform datapath */
    uint8_t twin_since;         /* where that came later */
    const char *name;           /* where it is not the opcode's */
    const struct field *fields; /* in the order of printing; NULL if only the name is known */
};

/* Each ends with OP_UNKNOWN. Where rows share a code, the first that fits is taken. */
extern const struct encoding isa_integer_encodings[], isa_float_encodings[],
    isa_conversion_encodings[], isa_memory_encodings[], isa_warp_encodings[],
    isa_control_encodings[], isa_async_encodings[], isa_named_encodings[];

/* An encoding, or its uniform twin, among those of one code. */
struct candidate {
    const struct encoding *encoding;
    const struct field *width; /* the field that gives `width_bytes`, or NULL */
    uint16_t next;
    uint8_t since, until;
    bool is_twin;
};

/* The candidates for bits 0 to 11 of an instruction, in turn. NULL after the last. */
const struct candidate *candidate_first(unsigned arch, unsigned code);
const struct candidate *candidate_next(unsigned arch, const struct candidate *candidate);

#define SPELLING_MAX_WORDS 16
#define AFTER_OPCODE UINT8_MAX

/* What the printer needs beyond the instruction's meaning. */
struct spelling {
    const struct candidate *candidate;
    uint8_t word_count, operand_count;
    struct {
        uint16_t modifier;
        uint8_t after; /* an index of `operands`, or AFTER_OPCODE */
    } words[SPELLING_MAX_WORDS];
    struct spelt_operand {
        uint8_t place;
        uint8_t usual; /* the immediate that OPTIONAL leaves out */
        uint8_t offset_bits;
        bool shows_descriptor;
        uint32_t style;
    } operands[ISA_MAX_OPERANDS];
};

bool decode_spelling(unsigned arch, const void *code, struct isa_instruction *instruction,
                     struct spelling *spelling);

/* NULL for one that is not known on that architecture. */
const char *special_register_name(unsigned number, unsigned arch);
