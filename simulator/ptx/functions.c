/* Kernels and device functions: their heads, and the statements of their bodies. */
#include "simulator/ptx/parser.h"

void body_free(struct body *body)
{
    map_free(&body->names);
    map_free(&body->ranges);
    map_free(&body->register_indices);
    map_free(&body->labels);
    map_free(&body->locations);
    array_free(&body->registers);
    array_free(&body->instructions);
    arena_free(&body->arena);
    *body = (struct body){0};
}

/* Compilers write a path's unusual bytes as C would. */
static char *unescape(struct arena *arena, struct token string)
{
    char *plain = arena_alloc(arena, string.length, 1), *out = plain;
    const char *in = string.text + 1, *end = string.text + string.length - 1;

    while (plain && in < end) {
        bool escaped = *in == '\\';
        unsigned digits = 0, code = 0;

        for (in += escaped; escaped && digits < 3 && *in >= '0' && *in <= '7'; digits++)
            code = code * 8 + (*in++ - '0');
        *out++ = digits ? (char)code : *in++;
    }
    return plain;
}

static bool parse_file_number(struct parser *parser, uint32_t *number)
{
    uint64_t in_unit;

    if (!parse_count(parser, UINT32_MAX - 1 - parser->files_before, &in_unit))
        return false;
    *number = parser->files_before + in_unit;
    parser->last_file = MAX(parser->last_file, *number);
    return true;
}

/* .file N ["directory"] "name" [, time, size] */
bool parse_file(struct parser *parser)
{
    struct arena *arena = &parser->module->arena;
    uint32_t number;
    uint64_t ignored;

    if (!parse_file_number(parser, &number))
        return false;
    if (parser->token.kind != TOKEN_STRING)
        return parser_unexpected(parser, "a file's name");

    char *path = unescape(arena, parser_take(parser));
    struct map_entry *entry = map_insert(&parser->module->file_names, &number, sizeof number);

    if (path && parser->token.kind == TOKEN_STRING) {
        char *name = unescape(arena, parser_take(parser));

        path = name && *name != '/' ? arena_printf(arena, "%s/%s", path, name) : name;
    }
    if (!path || !entry)
        return parser_no_memory(parser);
    entry->pointer = path;
    while (parser_accept(parser, ","))
        if (!parse_count(parser, UINT64_MAX, &ignored))
            return false;
    return true;
}

struct position {
    uint32_t file, line, column;
};

static bool parse_position(struct parser *parser, struct position *position)
{
    return parse_file_number(parser, &position->file) && parse_count32(parser, &position->line) &&
           parse_count32(parser, &position->column);
}

/* Each chain of calls that has led to one position, the latest first. */
struct visit {
    struct ptx_location location;
    struct visit *earlier;
};

/* A loop's passes need no more, and a longer search would make parsing quadratic. */
#define MOST_VISITS_SEARCHED 64
#define MOST_CALLS_SEARCHED 32

static bool add_location(struct parser *parser, struct position position,
                         const struct ptx_location *inlined_at, const struct ptx_location **added)
{
    struct map_entry *entry = map_insert(&parser->body.locations, &position, sizeof position);

    if (!entry)
        return parser_no_memory(parser);

    struct visit **link = (struct visit **)&entry->pointer, *visit;

    for (unsigned n = 1;
         *link && (*link)->location.inlined_at != inlined_at && n < MOST_VISITS_SEARCHED; n++)
        link = &(*link)->earlier;
    if (*link && (*link)->location.inlined_at == inlined_at) {
        visit = *link;
        *link = visit->earlier;
    } else if (!(visit = arena_new(&parser->module->arena, struct visit, 1))) {
        return parser_no_memory(parser);
    }
    *visit =
        (struct visit){{position.file, position.line, position.column, inlined_at}, entry->pointer};
    entry->pointer = visit;
    *added = &visit->location;
    return true;
}

static bool passes_through(const struct ptx_location *location, const struct ptx_location *call)
{
    for (unsigned n = 0; location && n < MOST_CALLS_SEARCHED; location = location->inlined_at, n++)
        if (location == call)
            return true;
    return false;
}

/*
 * The compiler spells out each chain of calls only the first time. When an unrolled loop comes back
 * to one of several, it is taken to be the one that shares most with the place just before.
 */
static const struct ptx_location *choose_visit(const struct visit *latest,
                                               const struct ptx_location *before)
{
    for (unsigned calls = 0; latest->earlier && before && calls < MOST_CALLS_SEARCHED;
         before = before->inlined_at, calls++) {
        const struct visit *visit = latest;

        for (unsigned n = 0; visit && n < MOST_VISITS_SEARCHED; visit = visit->earlier, n++)
            if (passes_through(&visit->location, before))
                return &visit->location;
    }
    return &latest->location;
}

/*
 * .loc FILE LINE COLUMN [, function_name LABEL[+N], inlined_at FILE LINE COLUMN]
 *
 * inlined_at names only the innermost call. An earlier .loc at that position has the rest.
 */
static bool parse_location(struct parser *parser)
{
    const struct ptx_location *caller = NULL;
    struct position position, call;

    if (!parse_position(parser, &position))
        return false;
    if (parser_accept(parser, ",")) {
        if (!parser_expect(parser, "function_name") || !parser_skip_past(parser, ",") ||
            !parser_expect(parser, "inlined_at") || !parse_position(parser, &call))
            return false;

        struct map_entry *entry = map_find(&parser->body.locations, &call, sizeof call);

        if (entry)
            caller = choose_visit(entry->pointer, parser->body.location);
        else if (!add_location(parser, call, NULL, &caller))
            return false;
    }
    return add_location(parser, position, caller, &parser->body.location);
}

static bool parse_call_targets(struct parser *parser)
{
    struct ptx_variable *variable;
    struct ptx_function *function;
    struct token name;

    do {
        if (!parser_expect_word(parser, &name))
            return false;
        scope_find_in_module(parser, name, &variable, &function);
        if (!function)
            return parser_fail(parser, "'%.*s' is not a function", QUOTED(name));
        function->address_taken = true;
    } while (parser_accept(parser, ","));
    return parser_expect(parser, ";");
}

/* After "name:". */
static bool parse_labelled(struct parser *parser, struct token name)
{
    struct ptx_operand targets;

    if (parser_accept(parser, ".callprototype"))
        return parser_skip_past(parser, ";");
    if (parser_accept(parser, ".calltargets"))
        return parse_call_targets(parser);
    if (parser_accept(parser, ".branchtargets"))
        return parse_label_list(parser, &targets) && label_define(parser, name, &targets) &&
               parser_expect(parser, ";");
    return label_define(parser, name, NULL);
}

static bool parse_statement(struct parser *parser)
{
    if (parser->token.kind == TOKEN_WORD || parser_at(parser, "@")) {
        struct token first = parser_take(parser);

        if (first.kind == TOKEN_WORD && parser_accept(parser, ":"))
            return parse_labelled(parser, first);
        return parse_instruction(parser, first);
    }
    if (parser_accept(parser, ".loc"))
        return parse_location(parser);
    if (parser_accept(parser, "{"))
        return scope_open(parser);
    if (parser_accept(parser, "}")) {
        scope_close(parser);
        return true;
    }
    if (parser_accept(parser, ".pragma"))
        return parser_skip_past(parser, ";");
    if (parser_accept(parser, ".file"))
        return parse_file(parser);
    if (parser_accept(parser, ".target"))
        return parse_target(parser);
    if (parser_accept(parser, ".extern"))
        return parse_variables(parser, LINKAGE_EXTERN);
    if (at_state_space(parser) || parser_at(parser, ".align"))
        return parse_variables(parser, LINKAGE_PRIVATE);
    return parser_accept(parser, ";") || parser_unexpected(parser, "a statement");
}

/* After "{". The body shares the parameters' scope, so its last brace leaves none open. */
static bool parse_body(struct parser *parser)
{
    struct body *body = &parser->body;
    struct ptx_function *function = body->function;
    struct arena *arena = &parser->module->arena;

    while (body->scope)
        if (!parse_statement(parser))
            return false;
    if (!label_resolve_all(parser))
        return false;
    function->is_defined = true;
    function->instruction_count = body->instructions.count;
    if (body->instructions.count)
        function->instructions =
            arena_copy(arena, body->instructions.items,
                       body->instructions.count * sizeof(struct ptx_instruction));
    return true;
}

/* [(parameter, ...)] */
static bool parse_parameters(struct parser *parser, const struct ptx_variable *const **list,
                             uint32_t *count)
{
    ARRAY(struct ptx_variable *) parameters = {0};
    struct ptx_variable *parameter;
    bool parsed = true;

    if (!parser_accept(parser, "("))
        return true;
    while (parsed && !parser_accept(parser, ")"))
        parsed = (parameters.count == 0 || parser_expect(parser, ",")) &&
                 parse_parameter(parser, &parameter) &&
                 (array_push(&parameters, parameter) || parser_no_memory(parser));
    *count = parameters.count;
    if (parameters.count)
        *list = arena_copy(&parser->module->arena, parameters.items,
                           parameters.count * sizeof parameter);
    array_free(&parameters);
    return parsed;
}

/* x [, y [, z]] */
static bool parse_dimensions(struct parser *parser, uint32_t dimensions[3])
{
    unsigned given = 0;

    dimensions[1] = dimensions[2] = 1;
    do {
        if (!parse_count32(parser, &dimensions[given]))
            return false;
        if (dimensions[given] == 0)
            return parser_fail(parser, "a dimension must be at least 1");
    } while (++given < 3 && parser_accept(parser, ","));
    return true;
}

static bool parse_tuning_directive(struct parser *parser, struct ptx_function *function)
{
    static const char *const ignored[] = {
        ".minnctapersm",         ".maxnctapersm",      ".maxclusterrank",
        ".explicitcluster",      ".noreturn",          ".abi_preserve",
        ".abi_preserve_control", ".blocksareclusters", ".local_maxnreg",
    };
    uint32_t argument;

    if (parser_accept(parser, ".maxntid"))
        return parse_dimensions(parser, function->max_threads);
    if (parser_accept(parser, ".reqntid"))
        return parse_dimensions(parser, function->required_threads);
    if (parser_accept(parser, ".reqnctapercluster"))
        return parse_dimensions(parser, function->required_cluster);
    if (parser_accept(parser, ".maxnreg"))
        return parse_count32(parser, &function->max_registers);
    if (parser_accept(parser, ".pragma"))
        return parser_skip_past(parser, ";");
    for (size_t i = 0; i < COUNT_OF(ignored); i++)
        if (parser_accept(parser, ignored[i]))
            return parser->token.kind != TOKEN_NUMBER || parse_count32(parser, &argument);
    return parser_unexpected(parser, "'{' or ';'");
}

/* Gives the name its one record, which calls may point at before the function is defined. */
static bool declare_function(struct parser *parser, struct symbol *symbol, struct token name)
{
    struct arena *arena = &parser->module->arena;

    if (symbol->variable)
        return parser_fail(parser, "'%.*s' was declared as something else", QUOTED(name));
    if (symbol->function)
        return true;

    struct ptx_function function = {.name = arena_strndup(arena, name.text, name.length),
                                    .index = parser->functions.count};

    symbol->function = arena_copy(arena, &function, sizeof function);
    return (!arena->failed && array_push(&parser->functions, symbol->function)) ||
           parser_no_memory(parser);
}

static bool parse_head(struct parser *parser, struct ptx_function *draft, struct token *name)
{
    if (parser_accept(parser, ".attribute") &&
        (!parser_skip_past(parser, ")") || !parser_expect(parser, ")")))
        return false;
    if ((!draft->is_kernel && !parse_parameters(parser, &draft->results, &draft->result_count)) ||
        !parser_expect_word(parser, name) ||
        !parse_parameters(parser, &draft->parameters, &draft->parameter_count))
        return false;
    while (!parser_at(parser, "{") && !parser_at(parser, ";"))
        if (!parse_tuning_directive(parser, draft))
            return false;
    return true;
}

static bool parse_draft(struct parser *parser, enum linkage linkage, struct ptx_function *draft)
{
    struct body *body = &parser->body;
    struct token name;

    if (!scope_open(parser) || !parse_head(parser, draft, &name))
        return false;

    struct symbol *symbol = symbol_declare(parser, name, linkage);

    if (!symbol)
        return parser_no_memory(parser);
    if (!declare_function(parser, symbol, name) ||
        (!parser_accept(parser, ";") && (!parser_expect(parser, "{") || !parse_body(parser))))
        return false;

    struct ptx_function *function = symbol->function;
    bool replaces = draft->is_defined || !function->is_defined;

    if (replaces && function->is_defined &&
        !symbol_redefine(parser, symbol, name, linkage, &replaces))
        return false;
    if (!replaces)
        return true;
    symbol->defined_as = linkage;
    draft->register_count = body->registers.count;
    if (body->registers.count)
        draft->registers = arena_copy(&parser->module->arena, body->registers.items,
                                      body->registers.count * sizeof(struct ptx_register));
    draft->name = function->name;
    draft->index = function->index;
    draft->address_taken = function->address_taken;
    *function = *draft;
    return !parser->module->arena.failed || parser_no_memory(parser);
}

bool parse_function(struct parser *parser, enum linkage linkage)
{
    struct token keyword = parser_take(parser);
    struct ptx_function draft = {
        .is_kernel = token_is(&keyword, ".entry"), .ptx_line = keyword.line, .local_alignment = 1};

    parser->body.function = &draft;

    bool parsed = parse_draft(parser, linkage, &draft);

    body_free(&parser->body);
    return parsed;
}
