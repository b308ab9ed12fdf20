/*
 * Compiles and links device code as a driver does when it loads PTX, with NVIDIA's ptxas and
 * nvlink. They run as helper processes, so that a crash of theirs cannot harm the program.
 */
#pragma once

#include "analysis/binary/arch.h"
#include "analysis/binary/bytes.h"
#include "base/error.h"
#include "base/text.h"

enum input_kind { INPUT_PTX, INPUT_CUBIN, INPUT_FATBIN, INPUT_OBJECT, INPUT_LIBRARY };

struct compiler_input {
    enum input_kind kind;
    struct bytes content;
};

/* What a program may ask of the driver's compiler that changes a kernel's registers. */
struct compiler_options {
    unsigned max_registers; /* 0 for no limit */
};

/*
 * Appends a cubin for an sm_`device` to `cubin`. It has the PTX's lines, and the PTX itself inside
 * it. False where no compiler is installed, it refuses the code, or there are thousands of
 * kernels.
 */
bool compiler_build(const struct compiler_input *inputs, size_t count, unsigned device,
                    struct compiler_options options, struct text *cubin, struct error *err);
