/* What happens on the program's threads as they launch. This is the path that must stay cheap. */
#pragma once

#include "injection/collector/cupti/api.h"
#include "injection/collector/launch/tags.h"

/* The callback for kernel and graph launches, at both entry and exit. It keeps errno. */
void launches_on_launch(CUpti_CallbackId id, const CUpti_CallbackData *data);

/* Replaces each tag, of which only the id need be set, with that launch's own, or with zeros. */
void launches_find_tags(struct tag *tags, size_t count);

/* For a kernel record whose tag is lost: whether the sampler has recorded that launch already. */
bool launches_claim_sampled(const char *name, uint32_t correlation_id, int64_t start_ns);

/* At least this many kernel records are owed for the launches so far, graphs and samples aside. */
uint64_t launches_expected_records(void);
/* As tags_unanswered_graphs. How many records a graph owes is not known. */
uint64_t launches_unanswered_graphs(void);

/* Makes each thread call rivals_check_thread at its next launch. */
void launches_check_for_rivals(void);
