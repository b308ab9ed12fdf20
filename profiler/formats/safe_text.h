/*
 * Names, labels and paths come from the profiled program and may hold any bytes. These functions
 * read them as UTF-8 whatever the locale, and make them harmless to a terminal.
 */
#pragma once

#include "base/text.h"

#define UTF8_INVALID UINT32_MAX

/* Decodes one character and moves past it; after a malformed byte, moves past that byte only. */
uint32_t utf8_next(const char **cursor);

/* Controls, line separators and direction overrides: what moves the cursor or reorders a line. */
bool character_is_control(uint32_t character);

/* Appends the string with each control and malformed byte spelled out, as \n, \x1b or \u202e. */
void safe_text_add(struct text *text, const char *string);

/* The terminal columns that a safe string takes. */
size_t safe_text_width(const char *string);

/* The length in bytes of the longest start of a safe string that takes at most `width` columns. */
size_t safe_text_fit(const char *string, size_t width);
