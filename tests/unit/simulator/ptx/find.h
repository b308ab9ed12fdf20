#pragma once

#include "simulator/ptx/ptx.h"
#include "tests/unit/unit.h"

static inline const struct ptx_function *find_function(const struct ptx_module *module,
                                                       const char *name)
{
    const struct map_entry *entry = map_find_string(&module->function_names, name);

    assert_non_null(entry);
    return entry->pointer;
}
