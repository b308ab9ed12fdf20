#include "analysis/profile/notes.h"

#include <inttypes.h>

#include "analysis/profile/lines.h"
#include "base/text.h"

/* Rejected launches have no row in the table, so their note names as many as fit. */
#define MOST_REJECTIONS_BYTES 1000

#define MOST_LISTED_RANK_SPANS 8

/* The metrics behind the columns of the table of kernels. */
static const bool leading[METRIC_COUNT] = {
    [METRIC_DURATION_NS] = true,          [METRIC_REGISTERS] = true,
    [METRIC_SPILL_STORE_BYTES] = true,    [METRIC_SHARED_LOAD_CONFLICTS] = true,
    [METRIC_DRAM_READ_BYTES] = true,      [METRIC_DRAM_BYTES_PER_SECOND] = true,
    [METRIC_DRAM_PERCENT_OF_PEAK] = true,
};

static struct diagnosis diagnose(struct summary *summary, const struct note_row *row)
{
    struct facts facts = {0};

    facts_add_stored(&facts, &summary->profile, row->run, row->process);

    struct diagnosis found = diagnose_cause(&facts, row->cause, &summary->arena);
    facts_free(&facts);
    return found;
}

/* Finds or adds the cause's note, which starts as a minor one. */
static struct note *note_for(struct summary *summary, const struct note_row *row)
{
    array_each (note, &summary->notes)
        if (note->cause == row->cause)
            return note;

    struct note note = {row->cause, diagnose(summary, row), .minor = true};
    if (summary->arena.failed || !array_push(&summary->notes, note))
        return NULL;
    return &summary->notes.items[summary->notes.count - 1];
}

bool summary_add_note(struct summary *summary, enum cause cause, const char *detail)
{
    struct note *note = note_for(summary, &(struct note_row){cause});

    if (!note)
        return false;
    note->minor = false;
    note->detail = note->detail ? note->detail : detail;
    return true;
}

/* Whether this cause has not been counted for this kernel or process yet. */
static bool first_for(struct map *seen, enum cause cause, const void *subject)
{
    const uintptr_t key[] = {cause, (uintptr_t)subject};
    struct map_entry *known = map_insert(seen, key, sizeof key);

    return known && known->number++ == 0;
}

static void count_kernel(struct note *note, const struct kernel_record *kernel, struct map *seen)
{
    if (first_for(seen, note->cause, kernel) && note->kernel_count++ == 0)
        note->kernel = kernel->name;
}

static bool add_stored_note(struct summary *summary, const struct note_row *row, struct map *seen)
{
    const struct profile *profile = &summary->profile;

    if (row->kernel != NO_ROW && !summary->kernel_selected[row->kernel])
        return true;

    struct note *note = note_for(summary, row);
    if (!note)
        return false;
    note->minor = false;
    if (!note->detail && !note->call) {
        note->detail = row->detail;
        note->call = row->call;
        note->code = row->code;
    } else if (row->cause == CAUSE_LAUNCH_REJECTED && note->detail && row->detail &&
               strlen(note->detail) < MOST_REJECTIONS_BYTES && !strstr(note->detail, row->detail)) {
        note->detail = arena_printf(&summary->arena, "%s %s", note->detail, row->detail);
    }
    if (row->kernel != NO_ROW)
        count_kernel(note, &profile->kernels.items[row->kernel], seen);
    if (row->process != NO_ROW)
        note->process_count += first_for(seen, row->cause, &profile->processes.items[row->process]);
    return true;
}

static const char *describe_unpredictable(struct summary *summary, const struct variant *variant)
{
    const struct launches *launches = variant->launches;

    for (const struct site_record *site = launches->sites;
         site < launches->sites + launches->site_count; site++) {
        if (!site->is_unpredictable || !site->instruction)
            continue;

        struct place place = place_of(site, &summary->arena);

        if (!place.file)
            return arena_printf(&summary->arena, "It is %s.", site->instruction);
        return arena_printf(&summary->arena, "It is %s, at %s:%u.", site->instruction,
                            path_name(place.file), place.line);
    }
    return NULL;
}

static bool add_kernel_cause(struct summary *summary, const struct variant *variant,
                             enum cause cause, bool minor, struct map *seen)
{
    struct note *note = note_for(summary, &(struct note_row){cause});

    if (!note)
        return false;
    /* The headline and the table say plainly enough that a kernel was not launched. */
    note->minor &= minor || cause == CAUSE_NOT_LAUNCHED;
    if (cause_leaves_only_range(cause) && !note->detail && variant->launches)
        note->detail = describe_unpredictable(summary, variant);
    count_kernel(note, variant->kernel, seen);
    return true;
}

static bool add_variant_causes(struct summary *summary, const struct variant *variant,
                               struct map *seen)
{
    enum cause counters = variant->launches ? variant->launches->counters_cause : CAUSE_NONE;
    enum cause previous = CAUSE_NONE;

    if (counters && !add_kernel_cause(summary, variant, counters, false, seen))
        return false;
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
        enum cause cause = variant_figure(variant, metric).cause;

        if (!cause || (cause == previous && (!leading[metric] || cause == CAUSE_NOT_LAUNCHED)))
            continue;
        if (!add_kernel_cause(summary, variant, cause, !leading[metric], seen))
            return false;
        previous = cause;
    }
    return true;
}

static const char *describe_incomplete(struct summary *summary)
{
    const struct process_record *first = NULL;

    array_each (process, &summary->profile.processes)
        if (!first && !process->record.complete)
            first = &process->record;
    if (!first)
        return NULL;
    return arena_printf(
        &summary->arena, "%zu of %zu did not finish%s %s %d on %s.", summary->incomplete_processes,
        summary->profile.processes.count, summary->incomplete_processes > 1 ? ", first" : ":",
        first->rank >= 0 ? "rank" : "process", first->rank >= 0 ? first->rank : first->pid,
        first->host ? first->host : "an unknown host");
}

static const char *describe_missing_ranks(struct summary *summary)
{
    struct text list = {0};
    int64_t next = 0;
    size_t spans = 0;

    for (size_t i = 0; i <= summary->ranks.count; i++) {
        int64_t present =
            i < summary->ranks.count ? summary->ranks.items[i].rank : summary->world_size;

        if (present > next && spans++ < MOST_LISTED_RANK_SPANS) {
            text_printf(&list, "%s%" PRId64, spans > 1 ? ", " : "", next);
            if (present > next + 1)
                text_printf(&list, "-%" PRId64, present - 1);
        }
        next = present + 1;
    }

    const char *detail = arena_printf(&summary->arena, "Missing: %s%s.", text_string(&list),
                                      spans > MOST_LISTED_RANK_SPANS ? " and more" : "");
    text_free(&list);
    return detail;
}

static bool add_count_note(struct summary *summary, enum cause cause, const char *what,
                           uint64_t count)
{
    return count == 0 ||
           summary_add_note(summary, cause,
                            arena_printf(&summary->arena, "%s: %" PRIu64 ".", what, count));
}

static bool add_losses(struct summary *summary)
{
    return (summary->incomplete_processes == 0 ||
            summary_add_note(summary, CAUSE_INCOMPLETE, describe_incomplete(summary))) &&
           (summary->ranks.count >= (size_t)summary->world_size ||
            summary_add_note(summary, CAUSE_RANKS_MISSING, describe_missing_ranks(summary))) &&
           add_count_note(summary, CAUSE_RECORDS_DROPPED, "Records dropped",
                          summary->dropped_records) &&
           add_count_note(summary, CAUSE_RECORDS_UNTIMED, "Records without a time",
                          summary->untimed_records);
}

bool summary_explain(struct summary *summary)
{
    struct map seen = {0};
    bool ok = true;

    array_each (row, &summary->profile.notes)
        ok = ok && add_stored_note(summary, row, &seen);
    ok = ok && add_losses(summary);
    array_each (variant, &summary->variants)
        ok = ok && add_variant_causes(summary, variant, &seen);
    map_free(&seen);
    return ok && !summary->arena.failed;
}
