#pragma once

#include "analysis/profile/compare/comparison.h"
#include "profiler/formats/json.h"

/* The key "roofline" of a page's data, unless no revision has flops and DRAM bytes to place it. */
void roofline_write_html(struct json *json, const struct comparison *comparison,
                         const struct lineage *lineage);
