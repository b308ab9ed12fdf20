/* What is known about this host, and the notes that explain a failure by it. Thread-safe. */
#pragma once

#include "analysis/system/facts.h"
#include "injection/collector/cupti/attempt.h"
#include "schemas/tables/cause.h"

/* The CUPTI to load, valid for good, or NULL. */
const char *host_find_cupti(int driver_version);

/*
 * Stores a note with the failure's root cause, which it returns, and the facts that show it.
 * `findings` are more facts, from the probe; it may be NULL.
 */
enum cause host_explain(const struct attempt *failure, const struct facts *findings);

/* The failure that the probe reported, borrowing its strings; a zeroed attempt if none. */
struct attempt host_probe_failure(const struct facts *findings);
