/* The initial values of global and constant variables: bytes, and addresses to fill in later. */
#include "simulator/ptx/parser.h"

struct image {
    struct ptx_variable *variable;
    const struct shape *shape;
    ARRAY(uint8_t) bytes;
    ARRAY(struct ptx_relocation) relocations;
};

/* Elements arrive in order, so each one extends the image. */
static bool store_scalar(struct parser *parser, struct image *image, uint64_t offset, uint64_t bits)
{
    size_t size = ir_type_bytes(image->variable->type);
    uint64_t gap = offset - image->bytes.count;

    parser->padding_bytes += gap;
    if (parser->padding_bytes > PTX_MAX_PADDING_BYTES)
        return parser_fail(parser, "initializers may leave out at most %llu MiB between elements",
                           PTX_MAX_PADDING_BYTES / MIB);
    if (!array_reserve(&image->bytes, gap + size) || !image->bytes.items)
        return parser_no_memory(parser);
    memset(image->bytes.items + image->bytes.count, 0, gap + size);
    memcpy(image->bytes.items + offset, &bits, MIN(size, sizeof bits));
    image->bytes.count = offset + size;
    return true;
}

/* name, generic(name), either with an offset */
static bool parse_address(struct parser *parser, struct ptx_relocation *relocation)
{
    struct ptx_variable *variable = NULL;
    struct ptx_function *function = NULL;
    struct token name;
    uint32_t number;

    if (!parser_expect_word(parser, &name))
        return false;
    relocation->generic = token_is(&name, "generic") && parser_accept(parser, "(");
    if (relocation->generic && (!parser_expect_word(parser, &name) || !parser_expect(parser, ")")))
        return false;

    const struct binding *binding = scope_find(parser, name, &number);

    if (!binding)
        scope_find_in_module(parser, name, &variable, &function);
    else if (binding->variable && binding->variable->space != IR_LOCAL &&
             binding->variable->space != IR_PARAM)
        variable = binding->variable;
    if (!variable && !function)
        return parser_fail(parser, "'%.*s' has no fixed address", QUOTED(name));
    if (function)
        function->address_taken = true;
    relocation->variable = variable;
    relocation->function = function;
    return parse_offset(parser, &relocation->addend);
}

static bool at_address(const struct parser *parser)
{
    return parser->token.kind == TOKEN_WORD && !parser_at(parser, "WARP_SZ");
}

static bool store_address(struct parser *parser, struct image *image,
                          struct ptx_relocation relocation)
{
    return parse_address(parser, &relocation) &&
           (array_push(&image->relocations, relocation) || parser_no_memory(parser)) &&
           store_scalar(parser, image, relocation.offset, 0);
}

/* After "0xFF00(": one byte of an address or an integer, as packed structures need. */
static bool parse_masked(struct parser *parser, struct image *image, uint64_t offset, uint64_t mask)
{
    unsigned shift = mask ? __builtin_ctzll(mask) : 0;
    struct ptx_relocation byte = {.offset = offset, .size = 1, .shift = shift};
    int64_t value;

    if (mask >> shift != UINT8_MAX || shift % 8)
        return parser_fail(parser, "a mask must select one byte");
    if (at_address(parser))
        return store_address(parser, image, byte) && parser_expect(parser, ")");
    return parse_integer(parser, &value) &&
           store_scalar(parser, image, offset, (value & mask) >> shift) &&
           parser_expect(parser, ")");
}

static bool parse_scalar(struct parser *parser, struct image *image, uint64_t offset)
{
    enum ir_type type = image->variable->type;
    struct ptx_relocation whole = {.offset = offset,
                                   .size = MIN(ir_type_bytes(type), sizeof(uint64_t))};
    struct ptx_operand constant;

    if (at_address(parser))
        return store_address(parser, image, whole);
    if (!parse_constant(parser, &constant))
        return false;
    if (parser_accept(parser, "("))
        return parse_masked(parser, image, offset, constant.value);
    return store_scalar(parser, image, offset, ptx_constant_bits(&constant, type));
}

static bool parse_element(struct parser *parser, struct image *image, unsigned depth,
                          uint64_t offset)
{
    const struct shape *shape = image->shape;

    if (depth == shape->dimensions)
        return parse_scalar(parser, image, offset);

    uint64_t room = shape->strides[depth], stride = shape->strides[depth + 1], used = 0;
    bool is_unsized = depth == 0 && room == 0 && stride > 0;

    if (!parser_expect(parser, "{"))
        return false;
    for (; !parser_accept(parser, "}"); used += stride) {
        if (used > 0 && !parser_expect(parser, ","))
            return false;
        if (used + MAX(stride, 1) > (is_unsized ? PTX_MAX_VARIABLE_BYTES : room))
            return parser_fail(parser, "too many values for '%.80s'", image->variable->name);
        if (!parse_element(parser, image, depth + 1, offset + used))
            return false;
    }
    if (is_unsized)
        image->variable->size_bytes = used;
    return true;
}

static bool keep_image(struct parser *parser, const struct image *image)
{
    struct arena *arena = &parser->module->arena;
    struct ptx_variable *variable = image->variable;

    variable->initial_bytes = image->bytes.count;
    variable->relocation_count = image->relocations.count;
    if (image->bytes.count)
        variable->initial = arena_copy(arena, image->bytes.items, image->bytes.count);
    if (image->relocations.count)
        variable->relocations =
            arena_copy(arena, image->relocations.items,
                       image->relocations.count * sizeof(struct ptx_relocation));
    return !arena->failed || parser_no_memory(parser);
}

bool parse_initializer(struct parser *parser, struct ptx_variable *variable,
                       const struct shape *shape)
{
    struct image image = {variable, shape};

    /* A texture's or sampler's settings are of no use: only texture objects run. */
    if (ir_types[variable->type].class == IR_OPAQUE)
        return parser_skip_past(parser, "}");

    bool parsed = parse_element(parser, &image, 0, 0) && keep_image(parser, &image);

    array_free(&image.bytes);
    array_free(&image.relocations);
    return parsed;
}
