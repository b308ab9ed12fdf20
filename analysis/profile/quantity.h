/* Numbers with units, as people type them: 1KB, 1.5 GiB, 10us, 1m30s, 65M. */
#pragma once

#include "base/text.h"
#include "schemas/tables/metric.h"

/* Reads a decimal number such as 2.5 or 1e6, whatever the locale, and moves past it. */
bool quantity_take_number(const char **cursor, double *number);

/* Past any blanks, the no-break spaces of pasted text among them. */
const char *quantity_skip_blanks(const char *text);

/*
 * Reads all of `text` as a number with one of the unit's suffixes, in any case, and gives it in the
 * unit itself. A time may have several parts. A bare number is multiplied by `bare`.
 */
bool quantity_parse(const char *text, enum unit unit, double bare, double *value);

/* Appends the unit's usual suffixes, as in "ns, us, ms". */
void quantity_list_suffixes(struct text *text, enum unit unit);
