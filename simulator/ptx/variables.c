/* Declarations of variables, registers and parameters. */
#include "simulator/ptx/parser.h"

/* What stands before the names. */
struct specifiers {
    enum ir_space space;
    enum ir_type type;
    unsigned vector;
    uint32_t alignment;
    enum linkage linkage;
    bool is_managed;
};

bool at_state_space(const struct parser *parser)
{
    const struct token *token = &parser->token;

    return token->kind == TOKEN_DIRECTIVE &&
           (space_named(token->text + 1, token->length - 1) != IR_GENERIC ||
            token_is(token, ".tex"));
}

static bool parse_alignment(struct parser *parser, uint32_t *alignment)
{
    uint64_t bytes;

    if (!parse_count(parser, PTX_MAX_ALIGNMENT, &bytes))
        return false;
    *alignment = bytes;
    return __builtin_popcountll(bytes) == 1 ||
           parser_fail(parser, "an alignment must be a power of two");
}

/* (.managed) or (.unified(1, 2)) */
static bool parse_attributes(struct parser *parser, struct specifiers *specifiers)
{
    if (!parser_expect(parser, "("))
        return false;
    do {
        if (parser_accept(parser, ".managed"))
            specifiers->is_managed = true;
        else if (!parser_expect(parser, ".unified") || !parser_skip_past(parser, ")"))
            return false;
    } while (parser_accept(parser, ","));
    return parser_expect(parser, ")");
}

/* .ptr [.space] [.align N] describes what a parameter points at, not the parameter. */
static bool skip_pointer_attributes(struct parser *parser)
{
    uint32_t alignment;

    if (at_state_space(parser))
        parser_take(parser);
    return !parser_accept(parser, ".align") || parse_alignment(parser, &alignment);
}

static bool parse_specifier(struct parser *parser, struct specifiers *specifiers)
{
    const char *word = parser->token.text + 1;
    size_t length = parser->token.length - 1;

    if (parser_accept(parser, ".align"))
        return parse_alignment(parser, &specifiers->alignment);
    if (parser_accept(parser, ".attribute"))
        return parse_attributes(parser, specifiers);
    if (parser_accept(parser, ".ptr"))
        return skip_pointer_attributes(parser);
    if (vector_named(word, length))
        specifiers->vector = vector_named(word, length);
    else if (!(specifiers->type = type_named(word, length)))
        return parser_unexpected(parser, "a type");
    parser_take(parser);
    return true;
}

static bool parse_specifiers(struct parser *parser, struct specifiers *specifiers)
{
    if (parser_accept(parser, ".align") && !parse_alignment(parser, &specifiers->alignment))
        return false;
    if (!at_state_space(parser))
        return parser_unexpected(parser, "a state space");

    struct token space = parser_take(parser);

    specifiers->space =
        token_is(&space, ".tex") ? IR_GLOBAL : space_named(space.text + 1, space.length - 1);
    specifiers->vector = 1;
    while (parser->token.kind == TOKEN_DIRECTIVE)
        if (!parse_specifier(parser, specifiers))
            return false;
    return specifiers->type != IR_NO_TYPE || parser_unexpected(parser, "a type");
}

/* [N][M]..., where the first may be []. A vector type adds an innermost dimension. */
static bool parse_shape(struct parser *parser, const struct specifiers *specifiers,
                        struct shape *shape)
{
    uint64_t counts[MAX_DIMENSIONS] = {0};
    unsigned rank = 0;

    for (; parser_accept(parser, "["); rank++) {
        int64_t count = 0;

        if (rank == MAX_DIMENSIONS - 1)
            return parser_fail(parser, "an array may have at most %u dimensions", rank);
        if (!parser_at(parser, "]") && !parse_integer(parser, &count))
            return false;
        counts[rank] = count;
        if (!parser_expect(parser, "]"))
            return false;
    }
    if (specifiers->vector > 1)
        counts[rank++] = specifiers->vector;
    shape->dimensions = rank;
    shape->strides[rank] = ir_type_bytes(specifiers->type);
    while (rank-- > 0)
        if (__builtin_mul_overflow(shape->strides[rank + 1], counts[rank], &shape->strides[rank]) ||
            shape->strides[rank] > PTX_MAX_VARIABLE_BYTES)
            return parser_fail(parser, "a variable may have at most %llu GiB",
                               PTX_MAX_VARIABLE_BYTES / GIB);
    return true;
}

static struct ptx_variable *variable_new(struct parser *parser, const struct specifiers *specifiers,
                                         struct token name, uint64_t size_bytes)
{
    struct arena *arena = &parser->module->arena;
    struct ptx_variable variable = {
        .name = arena_strndup(arena, name.text, name.length),
        .space = specifiers->space,
        .type = specifiers->type,
        .vector = specifiers->vector,
        .size_bytes = size_bytes,
        .alignment = specifiers->alignment ? specifiers->alignment
                                           : ir_type_bytes(specifiers->type) * specifiers->vector,
        .is_extern = specifiers->linkage == LINKAGE_EXTERN,
        .is_managed = specifiers->is_managed,
    };

    return variable.name ? arena_copy(arena, &variable, sizeof variable) : NULL;
}

static bool place_in_frame(struct parser *parser, struct ptx_variable *variable, uint32_t *used)
{
    uint64_t offset = ROUND_UP((uint64_t)*used, variable->alignment);

    if (offset + variable->size_bytes > PTX_MAX_FRAME_BYTES)
        return parser_fail(parser, "'%.80s' takes its function past %llu MiB of %s", variable->name,
                           PTX_MAX_FRAME_BYTES / MIB,
                           variable->space == IR_LOCAL ? "local memory" : "parameters");
    variable->offset = offset;
    *used = offset + variable->size_bytes;
    return true;
}

static bool add_to_module(struct parser *parser, struct ptx_variable *variable)
{
    variable->index = parser->variables.count;
    return array_push(&parser->variables, variable) || parser_no_memory(parser);
}

static bool declare_in_function(struct parser *parser, struct token name,
                                struct ptx_variable *variable)
{
    struct body *body = &parser->body;
    struct ptx_function *function = body->function;

    if (!token_is(&name, "_")) {
        struct binding *binding = scope_bind(parser, name, false);

        if (!binding)
            return false;
        binding->variable = variable;
    }
    if (variable->is_kernel_parameter)
        return place_in_frame(parser, variable, &function->parameter_bytes);
    if (variable->space == IR_LOCAL) {
        function->local_alignment = MAX(function->local_alignment, variable->alignment);
        return place_in_frame(parser, variable, &function->local_bytes);
    }
    if (variable->space != IR_PARAM)
        return add_to_module(parser, variable);
    if (!place_in_frame(parser, variable, &body->call_bytes))
        return false;
    function->call_bytes = MAX(function->call_bytes, body->call_bytes);
    return true;
}

/* A definition takes over its .extern declaration, which instructions may already point at. */
static bool declare_in_module(struct parser *parser, struct token name, enum linkage linkage,
                              struct ptx_variable **variable)
{
    struct symbol *symbol = symbol_declare(parser, name, linkage);
    struct ptx_variable *fresh = *variable, *earlier = symbol ? symbol->variable : NULL;
    bool replaces = !fresh->is_extern;

    if (fresh->space != IR_GLOBAL && fresh->space != IR_CONST && fresh->space != IR_SHARED)
        return parser_fail(parser, "'%.*s' must be declared inside a function", QUOTED(name));
    if (!symbol)
        return parser_no_memory(parser);
    if (symbol->function || (earlier && earlier->space != fresh->space))
        return parser_fail(parser, "'%.*s' was declared as something else", QUOTED(name));
    if (!earlier) {
        *symbol = (struct symbol){.variable = fresh, .defined_as = linkage};
        return add_to_module(parser, fresh);
    }
    if (replaces && !earlier->is_extern &&
        !symbol_redefine(parser, symbol, name, linkage, &replaces))
        return false;
    if (replaces) {
        symbol->defined_as = linkage;
        fresh->index = earlier->index;
        *earlier = *fresh;
        *variable = earlier;
    }
    return true;
}

static bool parse_variable(struct parser *parser, struct token name, const void *context)
{
    const struct specifiers *specifiers = context;
    struct shape shape;

    if (!parse_shape(parser, specifiers, &shape))
        return false;

    struct ptx_variable *variable = variable_new(parser, specifiers, name, shape.strides[0]);

    if (!variable)
        return parser_no_memory(parser);
    if (parser->body.function ? !declare_in_function(parser, name, variable)
                              : !declare_in_module(parser, name, specifiers->linkage, &variable))
        return false;
    if (!parser_accept(parser, "="))
        return true;
    if (variable->space != IR_GLOBAL && variable->space != IR_CONST)
        return parser_fail(parser, "only global and constant variables take initializers");
    return parse_initializer(parser, variable, &shape);
}

/* name or name<count> */
static struct binding *parse_register(struct parser *parser, const struct specifiers *specifiers,
                                      struct token name)
{
    bool is_range = parser_accept(parser, "<");
    uint32_t count = 0;

    if (is_range && (!parse_count32(parser, &count) || !parser_expect(parser, ">")))
        return NULL;

    struct binding *binding = scope_bind(parser, name, is_range);

    if (binding) {
        binding->type = specifiers->type;
        binding->vector = specifiers->vector;
        binding->range_count = count;
    }
    return binding;
}

bool parse_variables(struct parser *parser, enum linkage linkage)
{
    struct specifiers specifiers = {.linkage = linkage};
    struct token name;

    if (!parse_specifiers(parser, &specifiers))
        return false;
    do {
        if (!parser_expect_word(parser, &name))
            return false;
        if (specifiers.space == IR_REGISTER && parser->body.function
                ? !parse_register(parser, &specifiers, name)
                : !parse_name_range(parser, name, parse_variable, &specifiers))
            return false;
    } while (parser_accept(parser, ","));
    return parser_expect(parser, ";");
}

bool parse_parameter(struct parser *parser, struct ptx_variable **parameter)
{
    bool in_kernel = parser->body.function->is_kernel;
    struct specifiers specifiers = {0};
    struct shape shape;
    struct token name;

    if (!parser_at(parser, ".param") && (in_kernel || !parser_at(parser, ".reg")))
        return parser_unexpected(parser, "'.param'");
    if (!parse_specifiers(parser, &specifiers) || !parser_expect_word(parser, &name) ||
        !parse_shape(parser, &specifiers, &shape))
        return false;
    if (!in_kernel && !shape.strides[0])
        shape.strides[0] = PTX_UNSIZED_PARAMETER_BYTES;
    if (!(*parameter = variable_new(parser, &specifiers, name, shape.strides[0])))
        return parser_no_memory(parser);
    (*parameter)->is_kernel_parameter = in_kernel;
    if (specifiers.space == IR_PARAM)
        return declare_in_function(parser, name, *parameter);

    struct binding *binding = parse_register(parser, &specifiers, name);

    return binding && scope_register(parser, binding, 0, &(*parameter)->offset);
}
