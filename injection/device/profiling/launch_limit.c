#include "injection/device/profiling/launch_limit.h"

#include "injection/recorder/recorder.h"

bool launch_limit_admits(const struct driver_launch *launch)
{
    static struct map counts;
    static bool noted;
    uint64_t limit = recorder_settings()->sample_launches;

    if (limit == 0)
        return true;

    struct {
        unsigned module, kernel, grid[3], block[3], dynamic_shared_bytes;
    } key = {launch->module_id, launch->kernel - launch->kernel->module->kernels,
             .dynamic_shared_bytes = launch->dynamic_shared_bytes};

    memcpy(key.grid, launch->grid, sizeof key.grid);
    memcpy(key.block, launch->block, sizeof key.block);

    struct map_entry *count = map_insert(&counts, &key, sizeof key);

    if (!count || count->number++ < limit)
        return true;
    if (!noted)
        recorder_add_note(&(struct note_record){CAUSE_SAMPLED_LAUNCHES});
    noted = true;
    return false;
}
