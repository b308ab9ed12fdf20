#include "injection/recorder/batch.h"

#include <string.h>

struct batch_entry {
    enum record_kind kind;
    uint32_t id;
    union {
        const void *record;
        uint64_t weight;
    };
};

static void own(struct arena *arena, const char **string)
{
    *string = arena_strdup(arena, *string);
}

static void own_sites(struct arena *arena, const struct site_record **sites, size_t count)
{
    struct site_record *copies = arena_copy(arena, *sites, count * sizeof **sites);

    for (size_t i = 0; copies && i < count; i++) {
        own(arena, &copies[i].file);
        own(arena, &copies[i].inlined_at);
        own(arena, &copies[i].instruction);
        own(arena, &copies[i].lane_addresses);
        own(arena, &copies[i].fixes);
    }
    *sites = copies;
}

static const void *copy_record(struct arena *arena, enum record_kind kind, const void *record)
{
    static const size_t sizes[RECORD_KIND_COUNT] = {
        [RECORD_DEVICE] = sizeof(struct device_record),
        [RECORD_KERNEL] = sizeof(struct kernel_record),
        [RECORD_SHAPE] = sizeof(struct shape_record),
        [RECORD_SAMPLE] = sizeof(struct sample_record),
        [RECORD_SAMPLE_SHARE] = sizeof(struct share_record),
        [RECORD_ACTIVITY] = sizeof(struct activity_record),
        [RECORD_NOTE] = sizeof(struct note_record),
        [RECORD_FACT] = sizeof(struct fact_record),
    };
    void *copy = arena_copy(arena, record, kind == RECORD_RANGE ? strlen(record) + 1 : sizes[kind]);

    if (!copy)
        return NULL;
    if (kind == RECORD_DEVICE) {
        struct device_record *device = copy;

        own(arena, &device->name);
        own(arena, &device->uuid);
        own(arena, &device->arch);
    } else if (kind == RECORD_KERNEL) {
        struct kernel_record *kernel = copy;

        own(arena, &kernel->mangled_name);
        own(arena, &kernel->name);
        own(arena, &kernel->arch);
        own(arena, &kernel->module);
        own_sites(arena, &kernel->sites, kernel->site_count);
    } else if (kind == RECORD_SHAPE) {
        own(arena, &((struct shape_record *)copy)->occupancy_limiter);
    } else if (kind == RECORD_SAMPLE) {
        struct sample_record *sample = copy;

        own_sites(arena, &sample->sites, sample->site_count);
    } else if (kind == RECORD_NOTE) {
        own(arena, &((struct note_record *)copy)->detail);
        own(arena, &((struct note_record *)copy)->call);
    } else if (kind == RECORD_FACT) {
        own(arena, &((struct fact_record *)copy)->key);
        own(arena, &((struct fact_record *)copy)->value);
    }
    return copy;
}

/* A loop that launches one kernel costs one entry, not one for each turn. */
static bool add_to_last_weight(struct batch *batch, uint32_t id)
{
    if (!batch->entries.count)
        return false;
    struct batch_entry *last = &batch->entries.items[batch->entries.count - 1];

    if (last->kind != RECORD_SAMPLE_WEIGHT || last->id != id)
        return false;
    last->weight++;
    return true;
}

void batch_add(struct batch *batch, enum record_kind kind, uint32_t id, const void *record)
{
    struct batch_entry entry = {kind, id, .weight = 1};

    if (kind != RECORD_SAMPLE_WEIGHT)
        entry.record = copy_record(&batch->arena, kind, record);
    else if (add_to_last_weight(batch, id))
        return;
    batch->failed |= batch->arena.failed || !array_push(&batch->entries, entry);
}

void batch_add_launches(struct batch *batch, const struct launch_record *launches, size_t count)
{
    batch->failed |= !array_reserve(&batch->launches, count);
    if (batch->failed || !count)
        return;
    memcpy(batch->launches.items + batch->launches.count, launches, count * sizeof *launches);
    batch->launches.count += count;
}

void batch_add_copy(struct batch *batch, const struct copy_record *copy)
{
    batch->failed |= !array_push(&batch->copies, *copy);
}

size_t batch_bytes(const struct batch *batch)
{
    return batch->arena.bytes + batch->entries.count * sizeof(struct batch_entry) +
           batch->launches.count * sizeof(struct launch_record) +
           batch->copies.count * sizeof(struct copy_record);
}

static void write_entry(const struct batch_entry *entry, struct profile_writer *writer)
{
    switch (entry->kind) {
    case RECORD_DEVICE:
        profile_put_device(writer, entry->id, entry->record);
        break;
    case RECORD_KERNEL:
        profile_put_kernel(writer, entry->id, entry->record);
        break;
    case RECORD_SHAPE:
        profile_put_shape(writer, entry->id, entry->record);
        break;
    case RECORD_RANGE:
        profile_put_range(writer, entry->id, entry->record);
        break;
    case RECORD_SAMPLE:
        profile_put_sample(writer, entry->id, entry->record);
        break;
    case RECORD_SAMPLE_WEIGHT:
        profile_add_sample_weight(writer, entry->id, entry->weight);
        break;
    case RECORD_SAMPLE_SHARE: {
        const struct share_record *share = entry->record;

        profile_weigh_sample(writer, entry->id, share->weight, share->represents);
        break;
    }
    case RECORD_ACTIVITY:
        profile_put_activity(writer, entry->record);
        break;
    case RECORD_NOTE:
        profile_put_note(writer, entry->record);
        break;
    case RECORD_FACT: {
        const struct fact_record *fact = entry->record;

        profile_put_fact(writer, fact->key, fact->value);
        break;
    }
    case RECORD_KIND_COUNT:
        break;
    }
}

void batch_write(const struct batch *batch, struct profile_writer *writer)
{
    array_each (entry, &batch->entries)
        write_entry(entry, writer);
    profile_put_launches(writer, batch->launches.items, batch->launches.count);
    array_each (copy, &batch->copies)
        profile_put_copy(writer, copy);
}

void batch_clear(struct batch *batch)
{
    batch->entries.count = batch->launches.count = batch->copies.count = 0;
    arena_free(&batch->arena);
}
