/* A kernel's time floor, resource by resource. Each writes nothing for a kernel that has none. */
#pragma once

#include "analysis/profile/variant.h"
#include "profiler/formats/json.h"

void floor_write_table(struct output *out, const struct variant *variant);
/* The key "floor" of a page's data. */
void floor_write_html(struct json *json, const struct variant *variant);
