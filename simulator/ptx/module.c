/* The outermost level of a module. */
#include <errno.h>

#include "simulator/ptx/parser.h"

/* Reads digits from *at, which ends at or before `end`. */
static unsigned read_small_number(const char **at, const char *end)
{
    unsigned number = 0;

    for (; *at < end && is_digit(**at) && number < 1000; ++*at)
        number = number * 10 + (**at - '0');
    return number;
}

/* .version MAJOR.MINOR starts a translation unit. */
static bool parse_version(struct parser *parser)
{
    const char *at = parser->token.text, *end = at + parser->token.length;
    unsigned major = read_small_number(&at, end);

    if (parser->token.kind != TOKEN_NUMBER || at == end || *at++ != '.')
        return parser_unexpected(parser, "a version such as 8.7");
    map_free(&parser->unit_symbols);
    parser->files_before = parser->last_file;
    parser->module->version = major * 10 + read_small_number(&at, end);
    parser_take(parser);
    return true;
}

/* .target sm_90a [, debug, texmode_independent...] */
bool parse_target(struct parser *parser)
{
    struct ptx_module *module = parser->module;
    struct token word;

    do {
        if (!parser_expect_word(parser, &word))
            return false;

        const char *at = memchr(word.text, '_', word.length), *end = word.text + word.length;

        if (at && ++at < end && is_digit(*at)) {
            module->target = read_small_number(&at, end);
            module->target_suffix = at < end ? *at : '\0';
        }
    } while (parser_accept(parser, ","));
    return true;
}

static bool parse_address_size(struct parser *parser)
{
    return parser_accept(parser, "64") ||
           parser_fail(parser, "only 64-bit addresses are supported");
}

static bool parse_function_name(struct parser *parser, struct ptx_function **function)
{
    struct ptx_variable *variable;
    struct token name;

    if (!parser_expect_word(parser, &name))
        return false;
    scope_find_in_module(parser, name, &variable, function);
    return *function || parser_fail(parser, "'%.*s' is not a function", QUOTED(name));
}

/* .alias NAME, FUNCTION; makes NAME a second function with the same body. */
static bool parse_alias(struct parser *parser)
{
    struct ptx_function *alias, *original;

    if (!parse_function_name(parser, &alias) || !parser_expect(parser, ",") ||
        !parse_function_name(parser, &original))
        return false;

    struct ptx_function copy = *original;

    copy.name = alias->name;
    copy.index = alias->index;
    copy.address_taken = alias->address_taken;
    *alias = copy;
    return parser_expect(parser, ";");
}

/* Debug data is most of a -G module and holds no braces, so it is skipped without lexing. */
static bool skip_section(struct parser *parser)
{
    struct lexer *lexer = &parser->lexer;

    if (parser->token.kind != TOKEN_DIRECTIVE && parser->token.kind != TOKEN_WORD)
        return parser_unexpected(parser, "a section's name");
    parser_take(parser);
    if (!parser_at(parser, "{"))
        return parser_unexpected(parser, "'{'");
    for (; lexer->next < lexer->end && *lexer->next != '}' && *lexer->next != '/'; lexer->next++)
        lexer->line += *lexer->next == '\n' || *lexer->next == '\0';
    parser_take(parser);
    return parser_skip_past(parser, "}"); /* lexes only from a comment on */
}

static bool skip_pragma(struct parser *parser)
{
    return parser_skip_past(parser, ";");
}

static enum linkage parse_linkage(struct parser *parser)
{
    if (parser_accept(parser, ".extern"))
        return LINKAGE_EXTERN;
    if (parser_accept(parser, ".weak") || parser_accept(parser, ".common"))
        return LINKAGE_WEAK;
    return parser_accept(parser, ".visible") ? LINKAGE_VISIBLE : LINKAGE_PRIVATE;
}

static bool parse_top_level(struct parser *parser)
{
    static const struct {
        const char *directive;
        bool (*parse)(struct parser *parser);
    } rules[] = {
        {".target", parse_target},   {".address_size", parse_address_size},
        {".file", parse_file},       {".section", skip_section},
        {".alias", parse_alias},     {".pragma", skip_pragma},
        {".version", parse_version},
    };

    for (size_t i = 0; i < COUNT_OF(rules); i++)
        if (parser_accept(parser, rules[i].directive))
            return rules[i].parse(parser);

    enum linkage linkage = parse_linkage(parser);

    if (parser_at(parser, ".entry") || parser_at(parser, ".func"))
        return parse_function(parser, linkage);
    if (at_state_space(parser) || parser_at(parser, ".align"))
        return parse_variables(parser, linkage);
    return parser_accept(parser, ";") || parser_unexpected(parser, "a declaration");
}

/* Where units have private names in common, the first keeps the name. */
static bool index_names(struct parser *parser)
{
    array_each (function, &parser->functions) {
        struct map_entry *entry =
            map_insert_string(&parser->module->function_names, (*function)->name);

        if (!entry)
            return false;
        if (!entry->pointer)
            entry->pointer = *function;
    }
    return true;
}

static bool parse_module(struct parser *parser)
{
    struct ptx_module *module = parser->module;

    parser_take(parser);
    if (!parser_expect(parser, ".version") || !parse_version(parser))
        return false;
    while (parser->token.kind != TOKEN_END)
        if (!parse_top_level(parser))
            return false;
    module->function_count = parser->functions.count;
    module->variable_count = parser->variables.count;
    if (module->function_count)
        module->functions = arena_copy(&module->arena, parser->functions.items,
                                       module->function_count * sizeof(void *));
    if (module->variable_count)
        module->variables = arena_copy(&module->arena, parser->variables.items,
                                       module->variable_count * sizeof(void *));
    return (!module->arena.failed && index_names(parser)) || parser_no_memory(parser);
}

struct ptx_module *ptx_parse(const char *text, size_t size, struct error *err)
{
    int saved_errno = errno;
    struct parser parser = {.token.line = 1, .err = err};
    bool parsed;

    if (size > PTX_MAX_TEXT_BYTES) {
        parsed = parser_fail(&parser, "a module may have at most %llu MiB of text",
                             PTX_MAX_TEXT_BYTES / MIB);
    } else {
        text = size ? text : "";
        parser.lexer = (struct lexer){text, text + size, 1};
        parser.module = calloc(1, sizeof *parser.module);
        parsed = parser.module ? parse_module(&parser) : parser_no_memory(&parser);
    }
    array_free(&parser.functions);
    array_free(&parser.variables);
    array_free(&parser.operands);
    map_free(&parser.unit_symbols);
    map_free(&parser.linked_symbols);
    map_free(&parser.mnemonics);
    text_free(&parser.spelling);
    if (!parsed)
        ptx_free(parser.module);
    errno = saved_errno;
    return parsed ? parser.module : NULL;
}

void ptx_free(struct ptx_module *module)
{
    if (!module)
        return;
    map_free(&module->function_names);

    map_free(&module->file_names);
    arena_free(&module->arena);
    free(module);
}
