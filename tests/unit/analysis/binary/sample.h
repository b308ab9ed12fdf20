/* tests/fuzz/binary/seed.cu, compiled. */
#pragma once

#include "base/text.h"

/* "sample.cubin" or "sample.fatbin". The caller frees it. */
struct text sample_read(const char *name);
