/* Errors and the small steps that every rule of the grammar takes. */
#include "simulator/ptx/parser.h"

#include <stdio.h>

void parser_report(struct parser *parser, uint32_t line, const char *format, ...)
{
    char message[sizeof(struct error)];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    error_format(parser->err, "PTX line %u: %s", line, message);
}

void parser_report_unexpected(struct parser *parser, const char *wanted)
{
    struct token found = parser->token;

    if (found.kind == TOKEN_END)
        parser_report(parser, found.line, "expected %s, but the text ends", wanted);
    else if (found.kind == TOKEN_STRING)
        parser_report(parser, found.line, "expected %s, found a string", wanted);
    else if (found.kind != TOKEN_INVALID)
        parser_report(parser, found.line, "expected %s, found '%.*s'", wanted, QUOTED(found));
    else if (*found.text == '"' || *found.text == '/')
        parser_report(parser, found.line, "this %s never ends",
                      *found.text == '"' ? "string" : "comment");
    else
        parser_report(parser, found.line, "stray byte 0x%02x", (uint8_t)*found.text);
}

bool parser_expect(struct parser *parser, const char *text)
{
    char wanted[32];

    if (parser_accept(parser, text))
        return true;
    snprintf(wanted, sizeof wanted, "'%s'", text);
    return parser_unexpected(parser, wanted);
}

bool parser_expect_word(struct parser *parser, struct token *word)
{
    if (parser->token.kind != TOKEN_WORD)
        return parser_unexpected(parser, "a name");
    *word = parser_take(parser);
    return true;
}

bool parser_skip_past(struct parser *parser, const char *last)
{
    while (!parser_at(parser, last) && parser->token.kind != TOKEN_END &&
           parser->token.kind != TOKEN_INVALID)
        parser_take(parser);
    return parser_expect(parser, last);
}

bool parser_descend(struct parser *parser)
{
    if (++parser->nesting > PTX_MAX_NESTING)
        return parser_fail(parser, "nested more than %d deep", PTX_MAX_NESTING);
    return true;
}

static bool spells(const char *name, size_t length, const char *word)
{
    return length == strlen(word) && memcmp(name, word, length) == 0;
}

enum ir_type type_named(const char *name, size_t length)
{
    for (enum ir_type type = IR_NO_TYPE + 1; type < IR_TYPE_COUNT; type++)
        if (spells(name, length, ir_types[type].name))
            return type;
    return spells(name, length, "surfref") || spells(name, length, "samplerref") ? IR_HANDLE
                                                                                 : IR_NO_TYPE;
}

enum ir_space space_named(const char *name, size_t length)
{
    static const char *const names[] = {
        [IR_GLOBAL] = "global", [IR_SHARED] = "shared", [IR_LOCAL] = "local",
        [IR_CONST] = "const",   [IR_PARAM] = "param",   [IR_REGISTER] = "reg",
    };
    const char *qualifier = memchr(name, ':', length);

    for (enum ir_space space = IR_GLOBAL; space <= IR_REGISTER; space++)
        if (spells(name, qualifier ? (size_t)(qualifier - name) : length, names[space]))
            return space;
    return IR_GENERIC;
}

unsigned vector_named(const char *name, size_t length)
{
    if (length == 2 && name[0] == 'v' && (name[1] == '2' || name[1] == '4' || name[1] == '8'))
        return name[1] - '0';
    return 0;
}
