/* What names mean: in a { } block, in a translation unit, and across units. */
#include "simulator/ptx/parser.h"

#define MAX_RANGE_DIGITS 9

bool parse_name_range(struct parser *parser, struct token name, name_taker *take,
                      const void *context)
{
    uint32_t count;

    if (!parser_accept(parser, "<"))
        return take(parser, name, context);
    if (!parse_count32(parser, &count) || !parser_expect(parser, ">"))
        return false;
    /* A long stem counts as several names, so that a short text cannot ask for much memory. */
    uint64_t cost = (uint64_t)count * DIVIDE_UP(name.length, 32);

    if (cost > PTX_MAX_RANGE_NAMES - parser->range_names)
        return parser_fail(parser, "ranges may name at most %u variables and labels",
                           PTX_MAX_RANGE_NAMES);
    parser->range_names += cost;
    for (uint32_t i = 0; i < count; i++) {
        struct token each = name;

        each.text = arena_printf(&parser->module->arena, "%.*s%u", (int)name.length, name.text, i);
        if (!each.text)
            return parser_no_memory(parser);
        each.length = strlen(each.text);
        if (!take(parser, each, context))
            return false;
    }
    return true;
}

bool scope_open(struct parser *parser)
{
    struct body *body = &parser->body;
    struct scope *scope = arena_new(&body->arena, struct scope, 1);

    if (!scope)
        return parser_no_memory(parser);
    *scope = (struct scope){.parent = body->scope,
                            .depth = body->scope ? body->scope->depth + 1 : 0,
                            .call_bytes_before = body->call_bytes};
    body->scope = scope;
    return scope->depth <= PTX_MAX_NESTING ||
           parser_fail(parser, "nested more than %d deep", PTX_MAX_NESTING);
}

void scope_close(struct parser *parser)
{
    struct body *body = &parser->body;

    body->scope->closed = true;
    body->call_bytes = body->scope->call_bytes_before;
    body->scope = body->scope->parent;
}

/* The bindings of a closed scope are dropped when they are next met. */
static struct binding *innermost(struct map_entry *entry)
{
    struct binding *binding = entry ? entry->pointer : NULL;

    while (binding && binding->scope->closed)
        entry->pointer = binding = binding->shadowed;
    return binding;
}

struct binding *scope_bind(struct parser *parser, struct token name, bool is_range)
{
    struct body *body = &parser->body;
    struct map_entry *entry =
        map_insert(is_range ? &body->ranges : &body->names, name.text, name.length);
    struct binding *binding = arena_new(&body->arena, struct binding, 1);

    if (!entry || !binding) {
        parser_report(parser, name.line, "out of memory");
        return NULL;
    }
    *binding = (struct binding){.shadowed = innermost(entry), .scope = body->scope};
    if (binding->shadowed && binding->shadowed->scope == body->scope) {
        parser_report(parser, name.line, "'%.*s' is declared twice", QUOTED(name));
        return NULL;
    }
    return entry->pointer = binding;
}

const struct binding *scope_find(struct parser *parser, struct token name, uint32_t *number)
{
    struct body *body = &parser->body;
    const struct binding *found = innermost(map_find(&body->names, name.text, name.length));
    uint32_t suffix = 0, scale = 1;

    /* %r12 may be the twelfth of %r<13> or the second of %r1<3>. */
    *number = 0;
    for (size_t digits = 1; digits < name.length && digits <= MAX_RANGE_DIGITS; digits++) {
        size_t stem = name.length - digits;

        if (!is_digit(name.text[stem]))
            break;
        suffix += (name.text[stem] - '0') * scale;
        scale *= 10;

        const struct binding *range = innermost(map_find(&body->ranges, name.text, stem));

        while (range && suffix >= range->range_count)
            range = range->shadowed;
        if (range && (!found || range->scope->depth > found->scope->depth)) {
            found = range;
            *number = suffix;
        }
    }
    return found;
}

bool scope_register(struct parser *parser, const struct binding *binding, uint32_t number,
                    uint32_t *index)
{
    struct body *body = &parser->body;
    uint64_t key[] = {(uintptr_t)binding, number};
    size_t known = body->register_indices.count;
    struct map_entry *entry = map_insert(&body->register_indices, key, sizeof key);

    if (!entry)
        return parser_no_memory(parser);
    if (body->register_indices.count > known) {
        entry->number = body->registers.count;
        if (body->registers.count + binding->vector > PTX_MAX_REGISTERS)
            return parser_fail(parser, "a function may use at most %u registers",
                               PTX_MAX_REGISTERS);
        for (unsigned i = 0; i < binding->vector; i++)
            if (!array_push(&body->registers, (struct ptx_register){binding->type}))
                return parser_no_memory(parser);
    }
    *index = entry->number;
    return true;
}

struct symbol *symbol_declare(struct parser *parser, struct token name, enum linkage linkage)
{
    struct map_entry *own = map_insert(&parser->unit_symbols, name.text, name.length);
    struct map_entry *linked = linkage == LINKAGE_PRIVATE
                                   ? own
                                   : map_insert(&parser->linked_symbols, name.text, name.length);

    if (!own || !linked)
        return NULL;
    if (!own->pointer)
        own->pointer = linked->pointer;
    if (!own->pointer)
        own->pointer = arena_new(&parser->module->arena, struct symbol, 1);
    if (!linked->pointer)
        linked->pointer = own->pointer;
    return own->pointer;
}

bool symbol_redefine(struct parser *parser, const struct symbol *symbol, struct token name,
                     enum linkage linkage, bool *replaces)
{
    *replaces = linkage != LINKAGE_WEAK;
    return linkage == LINKAGE_WEAK || symbol->defined_as == LINKAGE_WEAK ||
           parser_fail_at(parser, name.line, "'%.*s' is defined twice", QUOTED(name));
}

void scope_find_in_module(struct parser *parser, struct token name, struct ptx_variable **variable,
                          struct ptx_function **function)
{
    struct map_entry *entry = map_find(&parser->unit_symbols, name.text, name.length);
    const struct symbol *symbol = entry ? entry->pointer : NULL;

    *variable = symbol ? symbol->variable : NULL;
    *function = symbol ? symbol->function : NULL;
}

/* Until a function ends, the `name` of each of its LABEL operands points at one of these. */
struct label_use {
    struct token name;
    const struct scope *scope;
};

static bool spell_label_key(struct parser *parser, struct token name, const struct scope *scope)
{
    text_clear(&parser->spelling);
    text_append(&parser->spelling, &scope, sizeof scope);
    text_append(&parser->spelling, name.text, name.length);
    return !parser->spelling.failed || parser_no_memory(parser);
}

bool label_define(struct parser *parser, struct token name, const struct ptx_operand *targets)
{
    struct body *body = &parser->body;
    struct ptx_operand here = {.kind = PTX_OPERAND_LABEL,
                               .reg = PTX_NO_REGISTER,
                               .value = (int64_t)body->instructions.count};

    if (!spell_label_key(parser, name, body->scope))
        return false;

    struct map_entry *entry =
        map_insert(&body->labels, parser->spelling.data, parser->spelling.length);

    if (entry && entry->pointer)
        return parser_fail_at(parser, name.line, "label '%.*s' is defined twice", QUOTED(name));
    if (entry)
        entry->pointer = arena_copy(&body->arena, targets ? targets : &here, sizeof here);
    return (entry && entry->pointer) || parser_no_memory(parser);
}

bool label_refer(struct parser *parser, struct token name, struct ptx_operand *operand)
{
    struct label_use use = {name, parser->body.scope};

    *operand = (struct ptx_operand){.kind = PTX_OPERAND_LABEL,
                                    .reg = PTX_NO_REGISTER,
                                    .name = arena_copy(&parser->body.arena, &use, sizeof use)};
    return operand->name || parser_no_memory(parser);
}

static bool find_label(struct parser *parser, const struct label_use *use,
                       const struct ptx_operand **meaning)
{
    for (const struct scope *scope = use->scope; scope; scope = scope->parent) {
        if (!spell_label_key(parser, use->name, scope))
            return false;

        struct map_entry *entry =
            map_find(&parser->body.labels, parser->spelling.data, parser->spelling.length);

        if (entry) {
            *meaning = entry->pointer;
            return true;
        }
    }
    return parser_fail_at(parser, use->name.line, "'%.*s' is not declared", QUOTED(use->name));
}

/* The parser built these operands, so it may finish them although readers see them as const. */
static bool resolve(struct parser *parser, const struct ptx_operand *operands, size_t count,
                    bool in_list)
{
    struct body *body = &parser->body;

    for (size_t i = 0; i < count; i++) {
        struct ptx_operand *operand = (struct ptx_operand *)&operands[i];
        const struct label_use *use = (const void *)operand->name;
        const struct ptx_operand *meaning;

        if (ptx_has_elements(operand) && !resolve(parser, operand->elements, operand->count, true))
            return false;
        if (operand->kind != PTX_OPERAND_LABEL)
            continue;
        if (!find_label(parser, use, &meaning))
            return false;
        if (meaning->kind == PTX_OPERAND_LIST && in_list)
            return parser_fail_at(parser, use->name.line, "'%.*s' is not an instruction's label",
                                  QUOTED(use->name));
        *operand = *meaning;
        if (meaning->kind == PTX_OPERAND_LABEL && (size_t)meaning->value < body->instructions.count)
            body->instructions.items[meaning->value].is_branch_target = true;
    }
    return true;
}

bool label_resolve_all(struct parser *parser)
{
    map_each (entry, &parser->body.labels) {
        const struct ptx_operand *meaning = entry->pointer;

        if (meaning->kind == PTX_OPERAND_LIST &&
            !resolve(parser, meaning->elements, meaning->count, true))
            return false;
    }
    array_each (instruction, &parser->body.instructions)
        if (!resolve(parser, instruction->operands, instruction->operand_count, false))
            return false;
    return true;
}
