#include "analysis/profile/summary.h"

bool summary_selects_range(const struct summary *summary, uint32_t range)
{
    return !summary->range_selected || (range != NO_ROW && summary->range_selected[range]);
}

bool summary_selects(const struct summary *summary, const struct launch_row *launch)
{
    return summary->kernel_selected[summary->profile.shapes.items[launch->shape].kernel] &&
           summary_selects_range(summary, launch->range);
}

void summary_free(struct summary *summary)
{
    array_free(&summary->variants);
    array_free(&summary->notes);
    array_free(&summary->ranks);
    array_free(&summary->ranges);
    arena_free(&summary->arena);
    profile_close(&summary->profile);
}
