/* The device's printf. */
#pragma once

#include <stdint.h>

#include "base/text.h"

/* Copies from a generic address. It may jump out instead of returning. */
typedef void printf_reader(void *context, uint64_t address, void *into, uint32_t bytes);

/*
 * Appends what the device's vprintf prints. Returns the number of arguments, or -1 for no format.
 */
int printf_format(struct text *out, uint64_t format, uint64_t arguments, printf_reader *read,
                  void *context);
