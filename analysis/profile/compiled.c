#include "analysis/profile/compiled.h"

#include "analysis/profile/notes.h"

bool summary_from_inventory(struct summary *summary, const struct inventory *inventory)
{
    for (size_t i = 0; i < inventory->kernels.count; i++) {
        const struct inventory_kernel *kernel = inventory->kernels.items[i];

        if (!array_push(&summary->variants,
                        variant_of_kernel(&kernel->record, kernel->occupancy_limiter)))
            return false;
    }
    if (!summary_explain(summary))
        return false;
    if (inventory->lto_entries && !summary_add_note(summary, CAUSE_LTO_ONLY, NULL))
        return false;
    return !inventory->problems.count ||
           summary_add_note(summary, CAUSE_DAMAGED_CODE, inventory->problems.items[0].message);
}
