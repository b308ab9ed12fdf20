#include "profiler/views/report/prose.h"

#include "analysis/binary/names.h"
#include "base/file.h"
#include "profiler/views/report/cells.h"

#define MOST_NAMED_MODELS 2

static void add_count(struct text *text, double count, const char *one, const char *many)
{
    text_printf(text, "%s %s", units_count(count).text, count == 1 ? one : many);
}

static size_t count_kernels(const struct summary *summary)
{
    struct map seen = {0};

    array_each (variant, &summary->variants)
        map_insert(&seen, &variant->kernel, sizeof variant->kernel);

    size_t count = seen.count;
    map_free(&seen);
    return count;
}

static void add_model(struct text *text, const struct profile *profile,
                      const struct device_row *device)
{
    const char *name = device->record.name ? device->record.name : "an unnamed GPU";
    const char *simulated = strstr(name, "simulated "); /* then "device", or the GPU's name */

    if (profile->processes.items[device->process].record.simulated)
        text_printf(text, "the %s", simulated ?: "simulated device");
    else
        text_add(text, name);
    if (device->record.arch)
        text_printf(text, " (%s)", device->record.arch);
}

/* Counts the GPUs of each model, though many processes may have seen the same one. */
static void count_models(const struct profile *profile, struct map *counts, string_list *order)
{
    struct map seen = {0};
    struct text model = {0};

    array_each (device, &profile->devices) {
        bool simulated = profile->processes.items[device->process].record.simulated;
        const char *uuid = simulated ? NULL : device->record.uuid;

        text_clear(&model);
        add_model(&model, profile, device);

        struct map_entry *count = map_insert_string(counts, text_string(&model));
        struct map_entry *gpu = uuid ? map_insert_string(&seen, uuid) : NULL;
        if (!count || (count->number == 0 && !array_push(order, count->key)))
            break;
        count->number += (gpu && gpu->number++ == 0) || count->number == 0;
    }
    text_free(&model);
    map_free(&seen);
}

static void add_devices(struct text *text, const struct profile *profile)
{
    struct map counts = {0};
    string_list models = {0};

    count_models(profile, &counts, &models);
    for (size_t i = 0; i < MIN(models.count, MOST_NAMED_MODELS); i++) {
        uint64_t count = map_find_string(&counts, models.items[i])->number;

        text_add(text, i == 0 ? " on " : " and ");
        if (count > 1)
            text_printf(text, "%s x ", units_count((double)count).text);
        text_add(text, models.items[i]);
    }
    if (models.count > MOST_NAMED_MODELS)
        text_add(text, " and others");
    array_free(&models);
    map_free(&counts);
}

void prose_headline(struct text *text, const struct summary *summary)
{
    double launches = 0, total_ns = 0;

    array_each (variant, &summary->variants) {
        launches += variant->launches ? (double)variant->launches->count : 0;
        total_ns += variant_total_ns(variant);
    }
    if (summary->variants.count > 0) {
        add_count(text, (double)count_kernels(summary), "kernel", "kernels");
        text_add(text, ", ");
    }
    if (launches > 0)
        add_count(text, launches, "launch", "launches");
    else
        text_add(text, summary->unselected_variants && !summary->variants.count ? "no kernels"
                                                                                : "no launches");
    if (total_ns > 0)
        text_printf(text, ", %s", units_duration(total_ns).text);
    add_devices(text, &summary->profile);
    if (summary->ranks.count < (size_t)summary->world_size)
        text_printf(text, ", %zu of %d ranks", summary->ranks.count, summary->world_size);
    else if (summary->ranks.count > 1)
        text_printf(text, ", %zu ranks", summary->ranks.count);
    else if (summary->profile.processes.count > summary->profile.runs.count)
        text_printf(text, ", %zu processes", summary->profile.processes.count);
    if (summary->profile.runs.count > 1)
        text_printf(text, ", %zu runs", summary->profile.runs.count);
    if (summary->incomplete_processes > 0)
        text_add(text, ", incomplete");
}

static void write_label(struct text *text, const struct summary *summary)
{
    const char *previous = NULL;

    array_each (run, &summary->profile.runs) {
        if (run->label && !string_equal(run->label, previous))
            text_printf(text, "%s%s", text->length ? ", " : "", run->label);
        previous = run->label;
    }
}

static void describe_ranks(struct text *text, const struct summary *summary, bool level)
{
    const struct rank_times *ranks = summary->ranks.items;
    const struct rank_times *slowest = ranks_slowest(ranks, summary->ranks.count),
                            *fastest = slowest;
    double excess = ranks_excess(ranks, summary->ranks.count);

    if (!slowest || summary->ranks.count < 2 || level != (excess < RANKS_LEVEL_WITHIN))
        return;
    array_each (rank, &summary->ranks)
        if (rank->total_ns < fastest->total_ns)
            fastest = rank;
    if (level) {
        text_printf(text, "level, with %s to %s of kernels each",
                    units_duration(fastest->total_ns).text, units_duration(slowest->total_ns).text);
        return;
    }
    text_printf(text, "slowest is rank %d", slowest->rank);
    if (slowest->host)
        text_printf(text, " on %s", slowest->host);
    text_printf(text, ", with %s of kernels; the mean is %s, and the least %s (rank %d)",
                units_duration(slowest->total_ns).text,
                units_duration(slowest->total_ns / (1 + excess)).text,
                units_duration(fastest->total_ns).text, fastest->rank);
}

static void write_uneven_ranks(struct text *text, const struct summary *summary)
{
    describe_ranks(text, summary, false);
}

static void write_level_ranks(struct text *text, const struct summary *summary)
{
    describe_ranks(text, summary, true);
}

static void write_copies(struct text *text, const struct summary *summary)
{
    static const char *const directions[COPY_KIND_COUNT] = {
        [COPY_HOST_TO_DEVICE] = "to the device",       [COPY_DEVICE_TO_HOST] = "to the host",
        [COPY_DEVICE_TO_DEVICE] = "within the device", [COPY_PEER] = "between devices",
        [COPY_HOST_TO_HOST] = "within the host",       [COPY_SET] = "set",
    };

    /* Copies are not recorded by range, so they would not match the launches beside them. */
    if (summary->range_selected)
        return;
    for (enum copy_kind kind = 0; kind < COPY_KIND_COUNT; kind++) {
        const struct copy_totals *copies = &summary->copies[kind];

        if (copies->count == 0)
            continue;
        text_printf(text, "%s%s %s", text->length ? ", " : "",
                    units_bytes((double)copies->bytes).text, directions[kind]);
        if (copies->total_ns > 0)
            text_printf(text, " in %s (%s)", units_duration(copies->total_ns).text,
                        units_rate(1e9 * (double)copies->timed_bytes / copies->total_ns).text);
    }
}

static void write_activity(struct text *text, const struct summary *summary)
{
    const struct activity_totals *bandwidth = &summary->activity[ACTIVITY_DRAM_BANDWIDTH];
    const struct activity_totals *busy = &summary->activity[ACTIVITY_DRAM_BUSY_TIME];

    if (bandwidth->readings > 0)
        text_printf(text, "DRAM ran at %s of its peak bandwidth on average, and %s at most",
                    units_percent(bandwidth->mean_percent).text,
                    units_percent(bandwidth->most_percent).text);
    else if (busy->readings > 0)
        text_printf(text, "DRAM was busy %s of the time, which is not its share of peak bandwidth",
                    units_percent(busy->mean_percent).text);
    if (text->length > 0)
        text_add(text, " (NVML; other programs' work included)");
}

const struct aside prose_asides[] = {
    {"label", write_label, false},       {"ranks", write_uneven_ranks, true},
    {"ranks", write_level_ranks, false}, {"copies", write_copies, false},
    {"whole GPU", write_activity, true}, {NULL},
};

static void add_sentence(struct text *text, const char *sentence)
{
    if (!sentence || !*sentence || strstr(text_string(text), sentence))
        return;
    text_printf(text, "%s%s", text->length ? " " : "", sentence);
    if (!strchr(".?!", sentence[strlen(sentence) - 1]))
        text_add(text, ".");
}

static void add_kernels_concerned(struct text *text, const struct summary *summary,
                                  const struct note *note)
{
    struct arena arena = {0};

    if (!note->kernel || note->kernel_count >= count_kernels(summary))
        return;

    const char *name = name_without_arguments(&arena, note->kernel);
    text_printf(text, " This concerns %s", name ? name : note->kernel);
    if (note->kernel_count > 1) {
        text_add(text, " and ");
        add_count(text, (double)note->kernel_count - 1, "other kernel", "other kernels");
    }
    text_add(text, ".");
    arena_free(&arena);
}

/* Whether the cause kept the counters from some kernel; with `simulated`, from one that was. */
static bool closed_counters(const struct summary *summary, enum cause cause, bool simulated)
{
    array_each (variant, &summary->variants)
        if (variant->launches && variant->launches->counters_cause == cause &&
            (!simulated || variant->launches->sampled > 0))
            return true;
    return false;
}

void prose_note(struct text *text, const struct summary *summary, const struct note *note)
{
    const struct diagnosis *diagnosis = &note->diagnosis;
    const char *fixer = diagnosis->who == WHO_ADMINISTRATOR     ? "your administrator"
                        : diagnosis->who == WHO_CONTAINER_OWNER ? "the container's owner"
                                                                : NULL;

    add_sentence(text, diagnosis->explanation);
    if (closed_counters(summary, note->cause, true))
        add_sentence(text, "Figures marked " MARK_SIMULATED " are simulated instead.");
    /*
     * Many users see this note on every run and cannot act on it, so the rest is left to explain.
     */
    if (!fixer || !closed_counters(summary, note->cause, false)) {
        add_sentence(text, note->detail);
        add_kernels_concerned(text, summary, note);
        add_sentence(text, diagnosis->fix);
    }
    if (strstr(text_string(text), "warpstat explain"))
        return;
    if (fixer)
        text_printf(text, " `warpstat explain` prints the fix to send to %s.", fixer);
    else if (*diagnosis->commands)
        text_add(text, " `warpstat explain` prints the commands.");
}
