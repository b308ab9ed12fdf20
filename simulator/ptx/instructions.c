/* Instructions: a guard, a mnemonic and operands. */
#include "simulator/ptx/parser.h"

static bool take_apart(struct parser *parser, struct ptx_mnemonic *mnemonic, char *words)
{
    const char *modifiers[PTX_MAX_MODIFIERS + 1] = {0};

    mnemonic->opcode = strsep(&words, ".");
    mnemonic->vector = 1;
    for (const char *word; (word = strsep(&words, "."));) {
        size_t length = strlen(word);
        enum ir_type type = type_named(word, length);

        if (mnemonic->modifier_count == PTX_MAX_MODIFIERS)
            return parser_fail(parser, "an instruction may have at most %d modifiers",
                               PTX_MAX_MODIFIERS);
        modifiers[mnemonic->modifier_count++] = word;
        if (type && mnemonic->type_count < COUNT_OF(mnemonic->types))
            mnemonic->types[mnemonic->type_count++] = type;
        if (vector_named(word, length))
            mnemonic->vector = vector_named(word, length);
        if (mnemonic->space == IR_GENERIC && space_named(word, length) != IR_REGISTER)
            mnemonic->space = space_named(word, length);
    }
    mnemonic->modifiers = arena_copy(&parser->module->arena, modifiers,
                                     (mnemonic->modifier_count + 1) * sizeof *modifiers);
    return mnemonic->modifiers || parser_no_memory(parser);
}

static bool parse_mnemonic(struct parser *parser, struct token word,
                           const struct ptx_mnemonic **found)
{
    struct arena *arena = &parser->module->arena;

    /* Hand-written PTX may put blanks before a modifier. */
    if (parser->token.kind == TOKEN_DIRECTIVE) {
        text_clear(&parser->spelling);
        text_append(&parser->spelling, word.text, word.length);
        for (; parser->token.kind == TOKEN_DIRECTIVE; parser_take(parser))
            text_append(&parser->spelling, parser->token.text, parser->token.length);
        if (parser->spelling.failed)
            return parser_no_memory(parser);
        word.text = parser->spelling.data;
        word.length = parser->spelling.length;
    }

    struct map_entry *entry = map_insert(&parser->mnemonics, word.text, word.length);

    if (!entry)
        return parser_no_memory(parser);
    if ((*found = entry->pointer))
        return true;

    struct ptx_mnemonic *mnemonic = arena_new(arena, struct ptx_mnemonic, 1);
    char *text = arena_strndup(arena, word.text, word.length), *words = arena_strdup(arena, text);

    if (!mnemonic || !words)
        return parser_no_memory(parser);
    mnemonic->text = text;
    *found = entry->pointer = mnemonic;
    return take_apart(parser, mnemonic, words);
}

static struct ptx_operand operand_of(enum ptx_operand_kind kind, uint32_t reg)
{
    return (struct ptx_operand){.kind = kind, .reg = reg};
}

static bool push(struct parser *parser, struct ptx_operand operand)
{
    return array_push(&parser->operands, operand) || parser_no_memory(parser);
}

/* Moves what has been pushed since `first` into the module, as the elements of one operand. */
static bool pop_list(struct parser *parser, size_t first, enum ptx_operand_kind kind,
                     struct ptx_operand *list)
{
    /* Not NULL, so that a reader may step past the first operand before it checks the count. */
    static const struct ptx_operand empty[1] = {{.kind = PTX_OPERAND_SINK}};

    *list = operand_of(kind, PTX_NO_REGISTER);
    list->elements = empty;
    list->count = parser->operands.count - first;
    parser->operands.count = first;
    if (list->count == 0)
        return true;
    list->elements = arena_copy(&parser->module->arena, parser->operands.items + first,
                                list->count * sizeof *list);
    return list->elements || parser_no_memory(parser);
}

static bool keep_name(struct parser *parser, const char *name, size_t length,
                      struct ptx_operand *operand)
{
    operand->name = arena_strndup(&parser->module->arena, name, length);
    return operand->name || parser_no_memory(parser);
}

/* `suffix` is what follows the register's name: nothing, ".x" or ".b0". */
static bool refer_to_register(struct parser *parser, const struct binding *binding, uint32_t number,
                              struct token suffix, struct ptx_operand *operand)
{
    static const char elements[] = "xyzwrgba";
    size_t first = parser->operands.count;
    uint32_t reg;

    if (!scope_register(parser, binding, number, &reg))
        return false;
    *operand =
        (struct ptx_operand){.kind = PTX_OPERAND_REGISTER, .type = binding->type, .reg = reg};
    if (binding->vector == 1 && suffix.length == 0)
        return parse_offset(parser, &operand->value);
    if (binding->vector == 1) {
        operand->kind = PTX_OPERAND_SELECTED;
        return keep_name(parser, suffix.text + 1, suffix.length - 1, operand);
    }
    if (suffix.length > 0) {
        const char *letter = suffix.length == 2 ? strchr(elements, suffix.text[1]) : NULL;

        if (!letter || (letter - elements) % 4 >= binding->vector)
            return parser_fail(parser, "the vector has no element '%.*s'", QUOTED(suffix));
        operand->reg += (letter - elements) % 4;
        return parse_offset(parser, &operand->value);
    }
    for (unsigned i = 0; i < binding->vector; i++, operand->reg++)
        if (!push(parser, *operand))
            return false;
    return pop_list(parser, first, PTX_OPERAND_VECTOR, operand);
}

static bool is_name(const struct token *token)
{
    return token->kind == TOKEN_WORD && !token_is(token, "WARP_SZ");
}

/* A constant, or a register and perhaps a constant. */
static bool parse_index(struct parser *parser, struct ptx_operand *element)
{
    uint32_t number;

    if (!is_name(&parser->token))
        return parse_integer(parser, &element->value);

    const struct binding *binding = scope_find(parser, parser->token, &number);

    if (!binding || binding->variable)
        return parser_unexpected(parser, "a register or a number");
    parser_take(parser);
    return scope_register(parser, binding, number, &element->reg) &&
           parse_offset(parser, &element->value);
}

/* After the name: nothing, "+ bytes" or "[element]". */
static bool refer_to_variable(struct parser *parser, const struct ptx_variable *variable,
                              struct ptx_operand *operand)
{
    *operand = operand_of(PTX_OPERAND_VARIABLE, PTX_NO_REGISTER);
    operand->variable = variable;
    if (!parser_accept(parser, "["))
        return parse_offset(parser, &operand->value);
    if (!parse_index(parser, operand))
        return false;
    operand->kind = PTX_OPERAND_ADDRESS;
    operand->value = (uint64_t)operand->value * ir_type_bytes(variable->type);
    return parser_expect(parser, "]");
}

/* Those with dimensions can be read whole, as vectors whose fourth element is 0. */
static bool refer_to_special(struct parser *parser, struct token word, struct ptx_operand *operand)
{
    size_t first = parser->operands.count;

    *operand = operand_of(PTX_OPERAND_SPECIAL, PTX_NO_REGISTER);
    if (!keep_name(parser, word.text, word.length, operand))
        return false;
    if (!ptx_word_among(operand->name, "%tid %ntid %ctaid %nctaid %clusterid %nclusterid "
                                       "%cluster_ctaid %cluster_nctaid"))
        return parse_offset(parser, &operand->value);
    for (const char *axis = "xyz"; *axis; axis++) {
        struct ptx_operand element = *operand;

        element.name = arena_printf(&parser->module->arena, "%s.%c", operand->name, *axis);
        if (!element.name || !push(parser, element))
            return parser_no_memory(parser);
    }
    return push(parser, operand_of(PTX_OPERAND_INTEGER, PTX_NO_REGISTER)) &&
           pop_list(parser, first, PTX_OPERAND_VECTOR, operand);
}

static bool parse_named(struct parser *parser, bool is_callee, struct ptx_operand *operand)
{
    struct token word = parser_take(parser), name = word, suffix = word;
    const char *dot = memchr(word.text, '.', word.length);
    struct ptx_variable *variable;
    struct ptx_function *function;
    uint32_t number;

    name.length = dot ? (size_t)(dot - word.text) : word.length;
    suffix.text += name.length;
    suffix.length -= name.length;

    const struct binding *binding = scope_find(parser, name, &number);

    if (binding && !binding->variable)
        return refer_to_register(parser, binding, number, suffix, operand);
    if (binding && !dot)
        return refer_to_variable(parser, binding->variable, operand);
    scope_find_in_module(parser, word, &variable, &function);
    if (variable)
        return refer_to_variable(parser, variable, operand);
    if (function) {
        *operand = operand_of(PTX_OPERAND_FUNCTION, PTX_NO_REGISTER);
        operand->function = function;
        function->address_taken |= !is_callee;
        return true;
    }
    if (*word.text != '%')
        return label_refer(parser, word, operand);
    return refer_to_special(parser, word, operand);
}

static bool name_follows(const struct parser *parser)
{
    struct lexer ahead = parser->lexer;
    struct token next = lexer_next(&ahead);

    return is_name(&next);
}

static bool parse_scalar(struct parser *parser, struct ptx_operand *operand)
{
    if (parser_accept(parser, "_")) {
        *operand = operand_of(PTX_OPERAND_SINK, PTX_NO_REGISTER);
        return true;
    }
    if (is_name(&parser->token))
        return parse_named(parser, false, operand);
    if (parser_at(parser, ",") || parser_at(parser, ";") || parser->token.kind == TOKEN_END)
        return parser_unexpected(parser, "an operand");
    if ((!parser_at(parser, "!") && !parser_at(parser, "-")) || !name_follows(parser))
        return parse_constant(parser, operand);
    parser_take(parser);
    if (!parse_named(parser, false, operand))
        return false;
    operand->negated = true;
    return operand->reg != PTX_NO_REGISTER || parser_fail(parser, "only a register can be negated");
}

typedef bool operand_rule(struct parser *parser, struct ptx_operand *operand);

/* Pushes "a, b, ..." and consumes `closer`. The list that they join began at `first`. */
static bool push_until(struct parser *parser, size_t first, operand_rule *rule, const char *closer)
{
    struct ptx_operand operand;

    if (parser_accept(parser, closer))
        return true;
    do {
        if (parser->operands.count - first == PTX_MAX_OPERANDS)
            return parser_fail(parser, "a list may have at most %d operands", PTX_MAX_OPERANDS);
        if (!rule(parser, &operand) || !push(parser, operand))
            return false;
    } while (parser_accept(parser, ","));
    return parser_expect(parser, closer);
}

static bool parse_list(struct parser *parser, operand_rule *rule, const char *closer,
                       enum ptx_operand_kind kind, struct ptx_operand *list)
{
    size_t first = parser->operands.count;

    return push_until(parser, first, rule, closer) && pop_list(parser, first, kind, list);
}

static bool parse_scalar_or_vector(struct parser *parser, struct ptx_operand *operand)
{
    if (parser_accept(parser, "{"))
        return parse_list(parser, parse_scalar, "}", PTX_OPERAND_VECTOR, operand);
    return parse_scalar(parser, operand);
}

/* After "[": an address, or a texture and its coordinates. */
static bool parse_bracketed(struct parser *parser, struct ptx_operand *operand)
{
    size_t first = parser->operands.count;

    if (!parse_scalar(parser, operand))
        return false;
    if (parser_accept(parser, ","))
        return push(parser, *operand) && push_until(parser, first, parse_scalar_or_vector, "]") &&
               pop_list(parser, first, PTX_OPERAND_LIST, operand);
    if (operand->negated ||
        (operand->kind != PTX_OPERAND_REGISTER && operand->kind != PTX_OPERAND_VARIABLE &&
         operand->kind != PTX_OPERAND_INTEGER && operand->kind != PTX_OPERAND_ADDRESS))
        return parser_fail(parser, "an address needs a declared register or variable, or a number");
    operand->kind = PTX_OPERAND_ADDRESS;
    if (!parser_expect(parser, "]"))
        return false;
    parser_accept(parser, ".unified");
    return true;
}

static bool parse_operand(struct parser *parser, struct ptx_operand *operand)
{
    size_t first = parser->operands.count;

    if (parser_accept(parser, "["))
        return parse_bracketed(parser, operand);
    if (!parse_scalar_or_vector(parser, operand))
        return false;
    if (!parser_accept(parser, "|"))
        return true;
    return push(parser, *operand) && parse_scalar(parser, operand) && push(parser, *operand) &&
           pop_list(parser, first, PTX_OPERAND_PAIR, operand);
}

/* [(results),] callee [, (arguments)] [, prototype or list of callees]; */
static bool push_call_operands(struct parser *parser)
{
    struct ptx_operand results = operand_of(PTX_OPERAND_LIST, PTX_NO_REGISTER), arguments = results;
    struct ptx_operand callee;
    struct token prototype;

    if (parser_accept(parser, "(") &&
        (!parse_list(parser, parse_scalar, ")", PTX_OPERAND_LIST, &results) ||
         !parser_expect(parser, ",")))
        return false;
    if (!is_name(&parser->token))
        return parser_unexpected(parser, "a function");
    if (!parse_named(parser, true, &callee))
        return false;
    while (parser_accept(parser, ","))
        if (parser_accept(parser, "(")
                ? !parse_list(parser, parse_scalar, ")", PTX_OPERAND_LIST, &arguments)
                : !parser_expect_word(parser, &prototype))
            return false;
    return push(parser, results) && push(parser, callee) && push(parser, arguments) &&
           parser_expect(parser, ";");
}

static bool parse_label(struct parser *parser, struct ptx_operand *operand)
{
    struct token name;

    return parser_expect_word(parser, &name) && label_refer(parser, name, operand);
}

static bool push_label(struct parser *parser, struct token name, const void *unused)
{
    struct ptx_operand label;

    (void)unused;
    return label_refer(parser, name, &label) && push(parser, label);
}

bool parse_label_list(struct parser *parser, struct ptx_operand *list)
{
    size_t first = parser->operands.count;
    struct token name;

    do {
        if (!parser_expect_word(parser, &name) || !parse_name_range(parser, name, push_label, NULL))
            return false;
    } while (parser_accept(parser, ","));
    return pop_list(parser, first, PTX_OPERAND_LIST, list);
}

/* After "@". */
static bool parse_guard(struct parser *parser, struct ptx_instruction *instruction)
{
    struct token name;
    uint32_t number;

    instruction->guard_negated = parser_accept(parser, "!");
    if (!parser_expect_word(parser, &name))
        return false;

    const struct binding *binding = scope_find(parser, name, &number);

    if (!binding || binding->type != IR_PRED)
        return parser_fail_at(parser, name.line, "'%.*s' is not a predicate", QUOTED(name));
    return scope_register(parser, binding, number, &instruction->guard);
}

bool parse_instruction(struct parser *parser, struct token first)
{
    struct ptx_instruction instruction = {
        .location = parser->body.location, .ptx_line = first.line, .guard = PTX_NO_REGISTER};
    struct ptx_operand operands;

    if (token_is(&first, "@") &&
        (!parse_guard(parser, &instruction) || !parser_expect_word(parser, &first)))
        return false;
    if (!parse_mnemonic(parser, first, &instruction.mnemonic))
        return false;

    bool pushed =
        ptx_is(&instruction, "call")
            ? push_call_operands(parser)
            : push_until(parser, 0, ptx_is(&instruction, "bra") ? parse_label : parse_operand, ";");

    if (!pushed || !pop_list(parser, 0, PTX_OPERAND_LIST, &operands))
        return false;
    instruction.operands = operands.elements;
    instruction.operand_count = operands.count;
    return array_push(&parser->body.instructions, instruction) || parser_no_memory(parser);
}
