/* What the parser's files share. Functions that return bool have filled `err` when false. */
#pragma once

#include "base/array.h"
#include "base/text.h"
#include "simulator/ptx/lexer.h"
#include "simulator/ptx/ptx.h"

struct scope {
    struct scope *parent;
    unsigned depth;
    bool closed;
    uint32_t call_bytes_before;
};

/* What a name inside a function means: a variable, a register, or a range such as %r<9>. */
struct binding {
    struct binding *shadowed;
    const struct scope *scope;
    struct ptx_variable *variable; /* NULL for registers */
    enum ir_type type;
    unsigned vector;
    uint32_t range_count;
};

enum linkage { LINKAGE_PRIVATE, LINKAGE_EXTERN, LINKAGE_WEAK, LINKAGE_VISIBLE };

/* What a name outside functions means. */
struct symbol {
    struct ptx_variable *variable;
    struct ptx_function *function;
    enum linkage defined_as;
};

/* Everything that is forgotten at a function's end. */
struct body {
    struct ptx_function *function;
    struct scope *scope;
    struct map names, ranges;    /* to the innermost binding */
    struct map register_indices; /* from a binding and a number within its range */
    struct map labels;           /* from a name and a scope */
    struct map locations;        /* from a file, line and column to the .locs there */
    const struct ptx_location *location;
    uint32_t call_bytes; /* in use by the open scopes */
    ARRAY(struct ptx_register) registers;
    ARRAY(struct ptx_instruction) instructions;
    struct arena arena;
};

struct parser {
    struct lexer lexer;
    struct token token; /* the next one, not yet consumed */
    struct error *err;
    struct ptx_module *module;
    struct body body;

    ARRAY(struct ptx_function *) functions;
    ARRAY(struct ptx_variable *) variables;
    struct map unit_symbols, linked_symbols; /* this translation unit's, and all public ones */
    uint32_t files_before, last_file;        /* each unit numbers its files afresh */
    struct map mnemonics;
    ARRAY(struct ptx_operand) operands; /* a stack of lists under construction */
    struct text spelling;               /* scratch */
    unsigned nesting;
    uint64_t padding_bytes; /* that initializers have skipped over */
    uint32_t range_names;   /* spelled out so far */
};

/* parser.c */

void parser_report(struct parser *parser, uint32_t line, const char *format, ...) PRINTF_LIKE(3, 4);
void parser_report_unexpected(struct parser *parser, const char *wanted);
#define parser_fail_at(parser, line, ...) (parser_report(parser, line, __VA_ARGS__), error_false())
#define parser_fail(parser, ...) parser_fail_at(parser, (parser)->token.line, __VA_ARGS__)
#define parser_no_memory(parser) parser_fail(parser, "out of memory")
#define parser_unexpected(parser, wanted) (parser_report_unexpected(parser, wanted), error_false())
/* The arguments of a "%.*s" that quotes a token of any length. */
#define QUOTED(token) (int)MIN((token).length, 80), (token).text

static inline struct token parser_take(struct parser *parser)
{
    struct token taken = parser->token;

    parser->token = lexer_next(&parser->lexer);
    return taken;
}

static inline bool parser_at(const struct parser *parser, const char *text)
{
    return token_is(&parser->token, text);
}

static inline bool parser_accept(struct parser *parser, const char *text)
{
    if (!parser_at(parser, text))
        return false;
    parser_take(parser);
    return true;
}

bool parser_expect(struct parser *parser, const char *text);
bool parser_expect_word(struct parser *parser, struct token *word);
/* Consumes tokens up to and including `last`. */
bool parser_skip_past(struct parser *parser, const char *last);
/* Counts one more level of recursion; the caller decrements `nesting` afterwards. */
bool parser_descend(struct parser *parser);

enum ir_type type_named(const char *name, size_t length);
enum ir_space space_named(const char *name, size_t length);
/* 2 for "v2" and so on; otherwise 0. */
unsigned vector_named(const char *name, size_t length);

/* constants.c */

/* An INTEGER, F32 or F64 operand. */
bool parse_constant(struct parser *parser, struct ptx_operand *constant);
bool parse_literal(struct parser *parser, struct ptx_operand *constant);
bool parse_integer(struct parser *parser, int64_t *value);
/* An integer literal from 0 to `limit`. */
bool parse_count(struct parser *parser, uint64_t limit, uint64_t *count);
bool parse_count32(struct parser *parser, uint32_t *count);
/* An optional "+ constant" or "- constant"; 0 where there is none. */
bool parse_offset(struct parser *parser, int64_t *offset);

/* scopes.c */

/* Calls `take` for the name or, where "<count>" follows it, for each of name0, name1... */
typedef bool name_taker(struct parser *parser, struct token name, const void *context);
bool parse_name_range(struct parser *parser, struct token name, name_taker *take,
                      const void *context);

bool scope_open(struct parser *parser);
void scope_close(struct parser *parser);
/* The new binding is the caller's to fill. NULL on failure. */
struct binding *scope_bind(struct parser *parser, struct token name, bool is_range);
/* NULL where the function has no such name. `number` is the name's place in a range. */
const struct binding *scope_find(struct parser *parser, struct token name, uint32_t *number);
/* The index of a register, or of a vector register's first element; assigned on first use. */
bool scope_register(struct parser *parser, const struct binding *binding, uint32_t number,
                    uint32_t *index);
/* The name's record, which is empty unless it was declared before. NULL when memory runs out. */
struct symbol *symbol_declare(struct parser *parser, struct token name, enum linkage linkage);
/* Decides whether a definition replaces an earlier one, is dropped, or is an error. */
bool symbol_redefine(struct parser *parser, const struct symbol *symbol, struct token name,
                     enum linkage linkage, bool *replaces);
/* Finds a variable or function of the module. Both are NULL where there is none. */
void scope_find_in_module(struct parser *parser, struct token name, struct ptx_variable **variable,
                          struct ptx_function **function);

/* A label means the next instruction, or, if `targets` is given, that list of labels. */
bool label_define(struct parser *parser, struct token name, const struct ptx_operand *targets);
/* The operand gets its value from label_resolve_all, at the function's end. */
bool label_refer(struct parser *parser, struct token name, struct ptx_operand *operand);
bool label_resolve_all(struct parser *parser);

/* variables.c, initializers.c */

bool at_state_space(const struct parser *parser);
bool parse_variables(struct parser *parser, enum linkage linkage);
bool parse_parameter(struct parser *parser, struct ptx_variable **parameter);

#define MAX_DIMENSIONS 8

/* strides[i] is the size of an element at depth i of braces; the last is a scalar's. */
struct shape {
    uint64_t strides[MAX_DIMENSIONS + 1];
    unsigned dimensions;
};

bool parse_initializer(struct parser *parser, struct ptx_variable *variable,
                       const struct shape *shape);

/* instructions.c */

/* `first` is the instruction's first token, already consumed. */
bool parse_instruction(struct parser *parser, struct token first);
/* label, label, ... */
bool parse_label_list(struct parser *parser, struct ptx_operand *list);

/* module.c */

bool parse_target(struct parser *parser);

/* functions.c */

/* Starts at .entry or .func. */
bool parse_function(struct parser *parser, enum linkage linkage);
bool parse_file(struct parser *parser);
void body_free(struct body *body);
