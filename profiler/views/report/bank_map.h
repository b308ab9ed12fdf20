/* The costliest request of a conflict as lanes on banks, before and after its fix, for the page. */
#pragma once

#include "analysis/profile/findings.h"
#include "profiler/formats/json.h"

/* Adds the key "banks" to the open object. False, adding nothing, if no request was kept. */
bool bank_map_write(struct json *json, const struct variant *variant,
                    const struct finding *finding);
