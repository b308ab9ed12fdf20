/* What `report` shows, and the function that writes each format. */
#pragma once

#include "analysis/profile/lines.h"
#include "analysis/profile/summary.h"
#include "profiler/formats/output.h"

struct view {
    const struct summary *summary;
    const char *name; /* of the profile, as the user gave it */
    size_t shown;     /* the first this many variants */
    bool brief;       /* the summary that ends a run */
    bool detail;
    bool by_range;
};

/* These fail when memory runs out; the last two also read the profile again. */
bool view_write_table(struct output *out, const struct view *view, struct error *err);
bool view_write_trace(struct output *out, const struct view *view, struct error *err);
bool view_write_html(struct output *out, const struct view *view, struct error *err);

/* Every figure of one variant, and its source lines. */
void view_write_detail(struct output *out, const struct summary *summary,
                       const struct variant *variant, struct source_files *sources);

/* What JSON and traces call NVML's readings. */
extern const char *const activity_keys[ACTIVITY_DRAM_BUSY_TIME + 1];
