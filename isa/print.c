/* Writes a decoded instruction as nvdisasm does, less the marks of register reuse. */
#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/macros.h"
#include "isa/encoding.h"

struct printer {
    char *text;
    size_t length;
    unsigned arch;
    uint64_t next_address;
    struct isa_instruction instruction;
    struct spelling spelling;
};

PRINTF_LIKE(2, 3) static void put(struct printer *out, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    out->length +=
        vsnprintf(out->text + out->length, ISA_TEXT_BYTES - out->length, format, arguments);
    va_end(arguments);
    out->length = MIN(out->length, ISA_TEXT_BYTES - 1);
}

static void put_signed(struct printer *out, int64_t value)
{
    put(out, "%s0x%" PRIx64, value < 0 ? "-" : "", value < 0 ? -(uint64_t)value : (uint64_t)value);
}

static void put_register(struct printer *out, const char *file, unsigned number)
{
    if (number == ISA_ZERO)
        put(out, "%sZ", file);
    else
        put(out, "%s%u", file, number);
}

static void put_predicate(struct printer *out, const struct isa_operand *operand)
{
    put(out, "%s%sP%c", operand->complement ? "!" : "",
        operand->kind == ISA_UNIFORM_PREDICATE ? "U" : "", "0123456T"[operand->number]);
}

/* The number in the low bits, in a format with so many bits of exponent and fraction. */
static void put_float(struct printer *out, uint64_t bits, int exponent_bits, int fraction_bits)
{
    int top = (1 << exponent_bits) - 1;
    int exponent = (int)(bits >> fraction_bits) & top;
    uint64_t fraction = bits & ((1ULL << fraction_bits) - 1);
    bool negative = (bits >> (exponent_bits + fraction_bits)) & 1;
    double magnitude = ldexp((double)(exponent ? fraction | 1ULL << fraction_bits : fraction),
                             MAX(exponent, 1) - top / 2 - fraction_bits);

    if (exponent == top) {
        bool signals = exponent_bits == 11 && !(fraction >> (fraction_bits - 1));
        const char *nan = signals ? "SNAN" : "QNAN";

        put(out, "%c%s", negative ? '-' : '+', fraction ? nan : "INF");
    } else if (negative && magnitude == 0) {
        put(out, "-0.0");
    } else {
        put(out, magnitude >= 1e9 ? "%s%.20e" : "%s%.20g", negative ? "-" : "", magnitude);
    }
}

static void put_half(struct printer *out, uint64_t bits)
{
    if (out->instruction.type == MOD_BF16_V2)
        put_float(out, bits, 8, 7);
    else
        put_float(out, bits, 5, 10);
}

static void put_immediate(struct printer *out, int64_t value, unsigned style)
{
    if (style & HALVES) {
        put_half(out, value >> 16);
        put(out, ", ");
        put_half(out, value);
    } else if (style & DOUBLE) {
        put_float(out, value, 11, 52);
    } else if (style & UPPER_WORD) {
        put_float(out, value, 11, 20);
    } else if (style & FLOAT) {
        put_float(out, value, 8, 23);
    } else if (style & SIGNED) {
        put_signed(out, value);
    } else {
        put(out, "0x%" PRIx64, (uint64_t)value);
    }
}

/* The sum between the brackets of an address or a constant. */
static void put_sum(struct printer *out, const struct isa_operand *operand,
                    const struct spelt_operand *spelt)
{
    unsigned style = spelt->style;
    bool has_uniform = operand->uniform != ISA_ZERO || (style & SHOW_UNIFORM);
    bool has_base = operand->number != ISA_ZERO || (operand->scale > 1 && has_uniform);
    const char *plus = "";

    if (has_base || (style & SHOW_BASE) || (!has_uniform && !operand->value)) {
        put_register(out, "R", operand->number);
        if (style & SHOW_PAIR)
            put(out, operand->wide ? ".64" : ".U32");
        if (operand->scale > 1 && has_base)
            put(out, ".X%u", operand->scale);
        plus = "+";
    }
    if (has_uniform) {
        put(out, "%s", plus);
        put_register(out, "UR", operand->uniform);
        plus = "+";
    }
    if (operand->value) {
        put(out, "%s", plus);
        put_signed(out, *plus || (style & SIGNED)
                            ? operand->value
                            : operand->value & ((1LL << spelt->offset_bits) - 1));
    }
}

static void put_constant(struct printer *out, const struct isa_operand *operand,
                         const struct spelt_operand *spelt)
{
    put(out, "c[0x%x][", operand->bank);
    if (operand->number == ISA_ZERO && operand->uniform == ISA_ZERO && operand->value)
        put_signed(out, operand->value);
    else if (spelt->style & (SHOW_UNIFORM | SHOW_BASE))
        put_sum(out, operand, spelt);
    else
        put(out, "0x0");
    put(out, "]");
}

static void put_address(struct printer *out, const struct isa_operand *operand,
                        const struct spelt_operand *spelt)
{
    if (spelt->shows_descriptor) {
        put_register(out, "desc[UR", operand->descriptor);
        put(out, "]");
    }
    put(out, "[");
    put_sum(out, operand, spelt);
    put(out, "]");
}

static void put_set(struct printer *out, uint64_t members)
{
    const char *before = "{";

    for (int member = 63; member >= 0; member--) {
        if ((members >> member) & 1) {
            put(out, "%s%d", before, member);
            before = ",";
        }
    }
    put(out, "}");
}

static void put_plain_operand(struct printer *out, const struct isa_operand *operand,
                              const struct spelt_operand *spelt)
{
    switch ((enum isa_operand_kind)operand->kind) {
    case ISA_REGISTER:
        return put_register(out, "R", operand->number);
    case ISA_UNIFORM_REGISTER:
        return put_register(out, "UR", operand->number);
    case ISA_PREDICATE:
    case ISA_UNIFORM_PREDICATE:
        return put_predicate(out, operand);
    case ISA_IMMEDIATE:
        if (spelt->style & SET)
            return put_set(out, operand->value);
        return put_immediate(out, operand->value, spelt->style);
    case ISA_CONSTANT:
        return put_constant(out, operand, spelt);
    case ISA_ADDRESS:
        return put_address(out, operand, spelt);
    case ISA_SPECIAL_REGISTER:
        return put(out, "%s", special_register_name(operand->number, out->arch));
    case ISA_BARRIER:
        return put(out, "B%u", operand->number);
    case ISA_TARGET:
        return put_signed(out, (int64_t)(out->next_address + operand->value));
    case ISA_PREDICATE_FILE:
        return put(out, out->instruction.uniform ? "UPR" : "PR");
    case ISA_SCOREBOARD:
        return put(out, "SB%u", operand->number);
    case ISA_GROUP_SCOREBOARD:
        return put(out, "gsb%u", operand->number);
    case ISA_DIMENSIONS:
        return put(out, "%uD", operand->number);
    case ISA_RETURN_ADDRESS:
        return put(out, operand->number ? "Rpc.HI" : "Rpc.LO");
    case ISA_DESCRIPTOR:
    case ISA_MATRIX_DESCRIPTOR:
        put_register(out, operand->kind == ISA_DESCRIPTOR ? "desc[UR" : "gdesc[UR",
                     operand->uniform);
        return put(out, "]");
    case ISA_ABSENT:
        return;
    }
}

static bool is_predicate(const struct isa_operand *operand)
{
    return operand->kind == ISA_PREDICATE || operand->kind == ISA_UNIFORM_PREDICATE;
}

static void put_operand(struct printer *out, const struct spelt_operand *spelt)
{
    static const char *const selectors[] = {
        [ISA_WHOLE] = "",
        [ISA_F32] = ".F32",
        [ISA_H0_H0] = ".H0_H0",
        [ISA_H1_H1] = ".H1_H1",
        [ISA_H0_NH1] = ".H0_NH1",
        [ISA_B0] = ".B0",
        [ISA_B1] = ".B1",
        [ISA_B2] = ".B2",
        [ISA_B3] = ".B3",
        [ISA_H0] = ".H0",
        [ISA_H1] = ".H1",
        [ISA_SIGN] = ".SIGN",
        [ISA_HI_LO] = ".F32x2.HI_LO",
        [ISA_LO_HI] = ".F32x2.LO_HI",
        [ISA_ROW] = ".ROW",
        [ISA_COLUMN] = ".COL",
    };
    const struct isa_operand *operand = &out->instruction.operands[spelt->place];

    const char *bar = operand->absolute ? "|" : "";

    put(out, "%s%s%s", operand->negate ? "-" : "",
        operand->complement && !is_predicate(operand) ? "~" : "", bar);
    put_plain_operand(out, operand, spelt);
    if (operand->kind != ISA_REGISTER || (spelt->style & PART))
        put(out, "%s%s", selectors[operand->selector], bar);
    else
        put(out, "%s%s", bar, selectors[operand->selector]);
}

static void put_words(struct printer *out, unsigned after)
{
    for (unsigned i = 0; i < out->spelling.word_count; i++) {
        enum isa_modifier modifier = out->spelling.words[i].modifier;

        if (out->spelling.words[i].after != after)
            continue;
        put(out, ".");
        if (out->instruction.columns && modifier == out->instruction.shape)
            put(out, "64x%ux", out->instruction.columns);
        put(out, "%s", isa_modifier_name(modifier));
    }
}

static bool is_zero_register(const struct isa_operand *operand)
{
    return operand->kind == ISA_REGISTER && operand->number == ISA_ZERO;
}

/* nvdisasm names a multiply-add by its effect, where that is a move, an addition or a shift. */
static const char *multiply_alias(const struct isa_instruction *instruction)
{
    const struct isa_operand *a = &instruction->operands[2], *b = a + 1, *c = a + 2;
    bool by_immediate = b->kind == ISA_IMMEDIATE;
    uint32_t factor = b->value;

    if (instruction->opcode != OP_IMAD || instruction->uniform || isa_first_modifier(instruction) ||
        b->kind == ISA_UNIFORM_REGISTER || c->kind == ISA_UNIFORM_REGISTER)
        return "";
    if (is_zero_register(a) || is_zero_register(b) || (by_immediate && factor == 0))
        return ".MOV";
    if (by_immediate && factor == 1)
        return is_zero_register(c) ? ".MOV" : ".IADD";
    if (by_immediate && is_zero_register(c) && __builtin_popcount(factor) == 1 &&
        factor != 1U << 16 && factor != 1U << 31)
        return ".SHL";
    return "";
}

static void put_mnemonic(struct printer *out)
{
    const struct candidate *candidate = out->spelling.candidate;
    const char *name = candidate->encoding->name;

    put(out, "%s%s%s", candidate->is_twin ? "U" : "",
        name ? name : isa_opcode_name(out->instruction.opcode), multiply_alias(&out->instruction));
    put_words(out, AFTER_OPCODE);
}

static bool is_left_out(const struct isa_operand *operand, const struct spelt_operand *spelt)
{
    if (!(spelt->style & OPTIONAL))
        return spelt->style & HIDDEN;
    if (operand->kind == ISA_IMMEDIATE)
        return operand->value == spelt->usual;
    if (is_predicate(operand))
        return operand->number == ISA_TRUE && !operand->complement;
    return operand->number == ISA_ZERO;
}

bool isa_print(unsigned arch, const void *code, uint64_t address, char text[ISA_TEXT_BYTES])
{
    struct printer out = {
        .text = text, .arch = arch, .next_address = address + ISA_INSTRUCTION_BYTES};
    const struct isa_operand *guard = &out.instruction.guard;
    const char *separator = " ";

    text[0] = '\0';
    if (!decode_spelling(arch, code, &out.instruction, &out.spelling))
        return false;
    if (guard->number != ISA_TRUE || guard->complement) {
        put(&out, "@");
        put_predicate(&out, guard);
        put(&out, " ");
    }
    put_mnemonic(&out);
    for (unsigned i = 0; i < out.spelling.operand_count; i++) {
        const struct spelt_operand *spelt = &out.spelling.operands[i];

        if (is_left_out(&out.instruction.operands[spelt->place], spelt))
            continue;
        put(&out, "%s", spelt->style & JOINED ? " " : separator);
        put_operand(&out, spelt);
        put_words(&out, i);
        separator = ", ";
    }
    return true;
}
