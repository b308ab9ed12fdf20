/* Literals and constant expressions, which follow C's rules on 64-bit integers and doubles. */
#include <inttypes.h>
#include <locale.h>
#include <math.h>

#include "simulator/ptx/parser.h"

#define WARP_SIZE 32

struct value {
    struct ptx_operand constant;
    bool is_unsigned;
};

static struct ptx_operand constant_of(enum ptx_operand_kind kind, uint64_t bits)
{
    return (struct ptx_operand){.kind = kind, .reg = PTX_NO_REGISTER, .value = (int64_t)bits};
}

static struct ptx_operand constant_of_double(double number)
{
    uint64_t bits;

    memcpy(&bits, &number, sizeof bits);
    return constant_of(PTX_OPERAND_F64, bits);
}

static double double_of(const struct ptx_operand *constant)
{
    uint64_t bits = ptx_constant_bits(constant, IR_F64);
    double number;

    memcpy(&number, &bits, sizeof number);
    return number;
}

static bool read_digits(const char *digits, size_t length, unsigned base, uint64_t *value)
{
    *value = 0;
    for (size_t i = 0; i < length; i++) {
        unsigned digit = is_digit(digits[i]) ? digits[i] - '0' : (digits[i] | 0x20) - 'a' + 10;

        if (digit >= base || (!is_digit(digits[i]) && digit < 10) ||
            __builtin_mul_overflow(*value, base, value) ||
            __builtin_add_overflow(*value, digit, value))
            return false;
    }
    return length > 0;
}

static bool read_integer(struct token token, uint64_t *value)
{
    size_t length = token.length - (token.text[token.length - 1] == 'U');
    char prefix = length > 1 && token.text[0] == '0' ? token.text[1] | 0x20 : 0;

    if (prefix == 'x' || prefix == 'b')
        return read_digits(token.text + 2, length - 2, prefix == 'x' ? 16 : 2, value);
    return read_digits(token.text, length, prefix ? 8 : 10, value);
}

static bool read_decimal_float(struct token token, double *number)
{
    char copy[512], *end;

    if (token.length >= sizeof copy)
        return false;
    memcpy(copy, token.text, token.length);
    copy[token.length] = '\0';
    if (!strpbrk(copy, ".eE") || strpbrk(copy, "xX"))
        return false;

    /* The profiled program may have chosen a locale with decimal commas. */
    locale_t plain = newlocale(LC_ALL_MASK, "C", NULL);

    if (!plain)
        return false;
    *number = strtod_l(copy, &end, plain);
    freelocale(plain);
    return *end == '\0';
}

bool parse_literal(struct parser *parser, struct ptx_operand *constant)
{
    struct token token = parser->token;
    char prefix = token.length > 2 && token.text[0] == '0' ? token.text[1] | 0x20 : 0;
    uint64_t bits;
    double number;

    if (token.kind != TOKEN_NUMBER)
        return parser_unexpected(parser, "a number");
    if (read_integer(token, &bits))
        *constant = constant_of(PTX_OPERAND_INTEGER, bits);
    else if (prefix == 'f' && token.length == 10 && read_digits(token.text + 2, 8, 16, &bits))
        *constant = constant_of(PTX_OPERAND_F32, bits);
    else if (prefix == 'd' && token.length == 18 && read_digits(token.text + 2, 16, 16, &bits))
        *constant = constant_of(PTX_OPERAND_F64, bits);
    else if (read_decimal_float(token, &number))
        *constant = constant_of_double(number);
    else
        return parser_fail(parser, "'%.*s' is not a 64-bit number", QUOTED(token));
    parser_take(parser);
    return true;
}

static bool parse_conditional(struct parser *parser, struct value *value);
static bool parse_unary(struct parser *parser, struct value *value);

static bool require_integer(struct parser *parser, const struct ptx_operand *constant)
{
    return constant->kind == PTX_OPERAND_INTEGER || parser_fail(parser, "expected an integer");
}

static bool apply_unary(struct parser *parser, char sign, struct value *value)
{
    struct ptx_operand *constant = &value->constant;
    uint64_t bits = constant->value;

    if (sign == '-') {
        constant->value = constant->kind == PTX_OPERAND_F32   ? bits ^ 1ULL << 31
                          : constant->kind == PTX_OPERAND_F64 ? bits ^ 1ULL << 63
                                                              : -bits;
    } else if (sign != '+') {
        constant->value = sign == '!' ? !bits : ~bits;
        value->is_unsigned = sign == '~';
        return require_integer(parser, constant);
    }
    return true;
}

/* After "(": a cast or a nested expression. */
static bool parse_parenthesis(struct parser *parser, struct value *value)
{
    if (!parser_at(parser, ".u64") && !parser_at(parser, ".s64"))
        return parse_conditional(parser, value) && parser_expect(parser, ")");

    bool is_unsigned = parser_take(parser).text[1] == 'u';

    if (!parser_expect(parser, ")") || !parse_unary(parser, value))
        return false;
    value->is_unsigned = is_unsigned;
    return require_integer(parser, &value->constant);
}

static bool parse_unary(struct parser *parser, struct value *value)
{
    struct token token = parser->token;

    if (parser_accept(parser, "WARP_SZ")) {
        *value = (struct value){constant_of(PTX_OPERAND_INTEGER, WARP_SIZE)};
        return true;
    }
    if (token.kind != TOKEN_SYMBOL || token.length != 1 || !strchr("(+-!~", *token.text)) {
        if (!parse_literal(parser, &value->constant))
            return false;
        value->is_unsigned = token.text[token.length - 1] == 'U' || value->constant.value < 0;
        return true;
    }
    parser_take(parser);

    bool parsed = parser_descend(parser) &&
                  (*token.text == '('
                       ? parse_parenthesis(parser, value)
                       : parse_unary(parser, value) && apply_unary(parser, *token.text, value));

    parser->nesting--;
    return parsed;
}

enum binary {
    TIMES,
    DIVIDE,
    REMAINDER,
    PLUS,
    MINUS,
    SHIFT_LEFT,
    SHIFT_RIGHT,
    LESS,
    GREATER,
    AT_MOST,
    AT_LEAST,
    EQUAL,
    UNEQUAL,
    BIT_AND,
    BIT_XOR,
    BIT_OR,
    BOTH,
    EITHER,
    NOT_BINARY
};

static const struct {
    const char *text;
    int precedence;
} binaries[] = {
    [TIMES] = {"*", 10},   [DIVIDE] = {"/", 10},     [REMAINDER] = {"%", 10},   [PLUS] = {"+", 9},
    [MINUS] = {"-", 9},    [SHIFT_LEFT] = {"<<", 8}, [SHIFT_RIGHT] = {">>", 8}, [LESS] = {"<", 7},
    [GREATER] = {">", 7},  [AT_MOST] = {"<=", 7},    [AT_LEAST] = {">=", 7},    [EQUAL] = {"==", 6},
    [UNEQUAL] = {"!=", 6}, [BIT_AND] = {"&", 5},     [BIT_XOR] = {"^", 4},      [BIT_OR] = {"|", 3},
    [BOTH] = {"&&", 2},    [EITHER] = {"||", 1},     [NOT_BINARY] = {"", 0},
};

static enum binary binary_at(const struct parser *parser)
{
    enum binary binary = 0;

    if (parser_at(parser, ",") || parser_at(parser, ";") || parser_at(parser, "]"))
        return NOT_BINARY; /* by far the commonest case */
    while (binary < NOT_BINARY && !parser_at(parser, binaries[binary].text))
        binary++;
    return binary;
}

static uint64_t combine_integers(enum binary binary, uint64_t a, uint64_t b, bool is_unsigned)
{
    int order = is_unsigned ? COMPARE(a, b) : COMPARE((int64_t)a, (int64_t)b);

    /* clang-format off */
    switch (binary) {
    case TIMES:       return a * b;
    case DIVIDE:      return is_unsigned ? a / b : (uint64_t)((__int128)(int64_t)a / (int64_t)b);
    case REMAINDER:   return a % b;
    case PLUS:        return a + b;
    case MINUS:       return a - b;
    case SHIFT_LEFT:  return a << b % 64;
    case SHIFT_RIGHT: return is_unsigned ? a >> b % 64 : (uint64_t)((int64_t)a >> b % 64);
    case LESS:        return order < 0;
    case GREATER:     return order > 0;
    case AT_MOST:     return order <= 0;
    case AT_LEAST:    return order >= 0;
    case EQUAL:       return a == b;
    case UNEQUAL:     return a != b;
    case BIT_AND:     return a & b;
    case BIT_XOR:     return a ^ b;
    case BIT_OR:      return a | b;
    case BOTH:        return a && b;
    default:          return a || b;
    }
    /* clang-format on */
}

static bool apply_binary(struct parser *parser, enum binary binary, struct value *left,
                         const struct value *right)
{
    if (left->constant.kind != PTX_OPERAND_INTEGER || right->constant.kind != PTX_OPERAND_INTEGER) {
        double a = double_of(&left->constant), b = double_of(&right->constant);

        if (binary >= LESS && binary <= UNEQUAL) {
            bool holds = isunordered(a, b) ? binary == UNEQUAL
                                           : combine_integers(binary, COMPARE(a, b), 0, false);

            *left = (struct value){constant_of(PTX_OPERAND_INTEGER, holds)};
            return true;
        }
        if (binary > MINUS || binary == REMAINDER)
            return parser_fail(parser, "'%s' needs integers", binaries[binary].text);
        left->constant = constant_of_double(binary == TIMES    ? a * b
                                            : binary == DIVIDE ? a / b
                                            : binary == PLUS   ? a + b
                                                               : a - b);
        return true;
    }
    if ((binary == DIVIDE || binary == REMAINDER) && right->constant.value == 0)
        return parser_fail(parser, "division by zero");
    if (binary != SHIFT_LEFT && binary != SHIFT_RIGHT)
        left->is_unsigned |= right->is_unsigned;
    left->constant.value =
        combine_integers(binary, left->constant.value, right->constant.value, left->is_unsigned);
    return true;
}

static bool parse_binary(struct parser *parser, int weaker_precedence, struct value *value)
{
    if (!parse_unary(parser, value))
        return false;
    for (;;) {
        enum binary binary = binary_at(parser);
        struct value right;

        if (binaries[binary].precedence <= weaker_precedence)
            return true;
        parser_take(parser);
        if (!parse_binary(parser, binaries[binary].precedence, &right) ||
            !apply_binary(parser, binary, value, &right))
            return false;
    }
}

static bool parse_conditional(struct parser *parser, struct value *value)
{
    struct value if_true, if_false;

    if (!parse_binary(parser, 0, value))
        return false;
    if (!parser_accept(parser, "?"))
        return true;
    if (!parser_descend(parser) || !parse_conditional(parser, &if_true) ||
        !parser_expect(parser, ":") || !parse_conditional(parser, &if_false))
        return false;
    parser->nesting--;
    *value = value->constant.value ? if_true : if_false;
    return true;
}

bool parse_constant(struct parser *parser, struct ptx_operand *constant)
{
    struct value value;

    if (!parse_conditional(parser, &value))
        return false;
    *constant = value.constant;
    return true;
}

bool parse_integer(struct parser *parser, int64_t *value)
{
    struct ptx_operand constant;

    if (!parse_constant(parser, &constant))
        return false;
    *value = constant.value;
    return require_integer(parser, &constant);
}

bool parse_count(struct parser *parser, uint64_t limit, uint64_t *count)
{
    struct token token = parser->token;

    if (token.kind != TOKEN_NUMBER || !read_integer(token, count))
        return parser_unexpected(parser, "a whole number");
    if (*count > limit)
        return parser_fail(parser, "%" PRIu64 " is over the limit of %" PRIu64, *count, limit);
    parser_take(parser);
    return true;
}

bool parse_count32(struct parser *parser, uint32_t *count)
{
    uint64_t wide;

    if (!parse_count(parser, UINT32_MAX, &wide))
        return false;
    *count = wide;
    return true;
}

bool parse_offset(struct parser *parser, int64_t *offset)
{
    *offset = 0;
    if (parser_accept(parser, "+") || parser_at(parser, "-"))
        return parse_integer(parser, offset);
    return true;
}
