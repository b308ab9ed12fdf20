#include "tests/fuzz/ptx/fuzz_ptx.h"

#include <stdlib.h>

#include "base/text.h"
#include "tests/fuzz/launch.h"

#define MAX_VALUE_BYTES 4096

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct error err;
    struct sim_module *module = sim_module_load((const char *)data, size, &err);

    if (!module) {
        if (!string_starts(err.message, "PTX line "))
            abort();
        return 0;
    }
    fuzz_launch(module);
    for (size_t i = 0; i < sim_module_variable_count(module); i++) {
        uint8_t value[MAX_VALUE_BYTES];

        if (sim_module_variable(module, i)->bytes <= sizeof value)
            sim_module_initial_value(module, i, value);
    }
    sim_module_free(module);
    return 0;
}
