#pragma once

#include "base/text.h"
#include "simulator/ptx/ptx.h"

/* NULL where there is none. */
static inline const struct ptx_variable *find_variable(const struct ptx_module *module,
                                                       const char *name)
{
    for (uint32_t i = 0; i < module->variable_count; i++)
        if (string_equal(module->variables[i]->name, name))
            return module->variables[i];
    return NULL;
}
