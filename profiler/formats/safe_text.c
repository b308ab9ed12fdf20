#include "profiler/formats/safe_text.h"

#include <string.h>
#include <utf8proc.h>

#define LONGEST_CHARACTER_BYTES 4

uint32_t utf8_next(const char **cursor)
{
    utf8proc_int32_t character;
    utf8proc_ssize_t length =
        utf8proc_iterate((const utf8proc_uint8_t *)*cursor,
                         (utf8proc_ssize_t)strnlen(*cursor, LONGEST_CHARACTER_BYTES), &character);

    *cursor += MAX(length, 1);
    return length > 0 ? (uint32_t)character : UTF8_INVALID;
}

bool character_is_control(uint32_t character)
{
    utf8proc_category_t category = utf8proc_category((utf8proc_int32_t)character);
    /* Unicode's Bidi_Control, a property that utf8proc does not hold. */
    bool sets_direction = character == 0x61c || character == 0x200e || character == 0x200f ||
                          (character >= 0x202a && character <= 0x202e) ||
                          (character >= 0x2066 && character <= 0x2069);

    return category == UTF8PROC_CATEGORY_CC || category == UTF8PROC_CATEGORY_ZL ||
           category == UTF8PROC_CATEGORY_ZP || sets_direction;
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

size_t safe_text_width(const char *string)
{
    size_t width = 0;

    while (*string)
        width += (size_t)utf8proc_charwidth((utf8proc_int32_t)utf8_next(&string));
    return width;
}

size_t safe_text_fit(const char *string, size_t width)
{
    const char *end = string;

    for (const char *next = string; *next; end = next) {
        size_t taken = (size_t)utf8proc_charwidth((utf8proc_int32_t)utf8_next(&next));

        if (taken > width)
            break;
        width -= taken;
    }
    return end - string;
}
