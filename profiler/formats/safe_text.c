#include "profiler/formats/safe_text.h"

uint32_t utf8_next(const char **cursor)
{
    static const uint32_t least[] = {0, 0x80, 0x800, 0x10000};
    const uint8_t *bytes = (const uint8_t *)(*cursor)++;

    if (bytes[0] < 0x80)
        return bytes[0];
    if (bytes[0] < 0xc0 || bytes[0] >= 0xf8)
        return UTF8_INVALID;

    unsigned more = bytes[0] >= 0xf0 ? 3 : bytes[0] >= 0xe0 ? 2 : 1;
    uint32_t character = bytes[0] & (0x3fU >> more);
    for (unsigned i = 1; i <= more; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return UTF8_INVALID;
        character = character << 6 | (bytes[i] & 0x3f);
    }
    bool surrogate = character >= 0xd800 && character <= 0xdfff;
    if (character < least[more] || character > 0x10ffff || surrogate)
        return UTF8_INVALID;
    *cursor += more;
    return character;
}

struct span {
    uint32_t first, last;
};

static bool within(uint32_t character, const struct span *spans, size_t count)
{
    for (size_t i = 0; i < count && character >= spans[i].first; i++)
        if (character <= spans[i].last)
            return true;
    return false;
}

bool character_is_control(uint32_t character)
{
    static const struct span controls[] = {
        {0, 0x1f},        {0x7f, 0x9f},     {0x61c, 0x61c},
        {0x200e, 0x200f}, {0x2028, 0x202e}, {0x2066, 0x2069},
    };

    return within(character, controls, COUNT_OF(controls));
}

void safe_text_add(struct text *text, const char *string)
{
    const char *plain = string;

    while (*string) {
        const char *start = string;
        uint32_t character = utf8_next(&string);

        if (character != UTF8_INVALID && !character_is_control(character))
            continue;
        text_append(text, plain, start - plain);
        plain = string;
        if (character == '\n' || character == '\t')
            text_add(text, character == '\n' ? "\\n" : "\\t");
        else if (string - start == 1)
            text_printf(text, "\\x%02x", (uint8_t)*start);
        else
            text_printf(text, "\\u%04x", character);
    }
    text_append(text, plain, string - plain);
}

/* wcwidth() depends on the locale. The main blocks are enough to keep a table's columns straight.
 */
static size_t character_width(uint32_t character)
{
    static const struct span combining[] = {
        {0x300, 0x36f},   {0x1ab0, 0x1aff}, {0x1dc0, 0x1dff},
        {0x200b, 0x200d}, {0x20d0, 0x20ff}, {0xfe00, 0xfe0f},
    };
    static const struct span wide[] = {
        {0x1100, 0x115f}, {0x2e80, 0xa4cf}, {0xac00, 0xd7a3},   {0xf900, 0xfaff},
        {0xfe30, 0xfe6f}, {0xff00, 0xff60}, {0x1f300, 0x1faff}, {0x20000, 0x3fffd},
    };

    if (within(character, combining, COUNT_OF(combining)))
        return 0;
    return within(character, wide, COUNT_OF(wide)) ? 2 : 1;
}

size_t safe_text_width(const char *string)
{
    size_t width = 0;

    while (*string)
        width += character_width(utf8_next(&string));
    return width;
}

size_t safe_text_fit(const char *string, size_t width)
{
    const char *end = string;

    for (const char *next = string; *next; end = next) {
        size_t taken = character_width(utf8_next(&next));

        if (taken > width)
            break;
        width -= taken;
    }
    return end - string;
}
