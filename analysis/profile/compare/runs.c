/* Whether a revision's runs are whole, and went as the baseline's did. */
#include <string.h>

#include "analysis/profile/compare/steps.h"

enum harm {
    HARM_NONE,
    HARM_IF_NEW,    /* a program may get by without it, but not in one revision alone */
    HARM_TO_KERNEL, /* kernels or launches are missing, which --kernel may leave out anyway */
    HARM_TO_RUN,    /* whatever came after it is missing too, from any kernel */
};

static const enum harm harms[CAUSE_COUNT] = {
    [CAUSE_UNSUPPORTED_CALL] = HARM_IF_NEW,
    [CAUSE_VENDOR_LIBRARY] = HARM_IF_NEW,
    [CAUSE_OUTSIDE_WINDOW] = HARM_IF_NEW,
    [CAUSE_BLAS_ON_HOST] = HARM_IF_NEW,
    [CAUSE_SAMPLED_LAUNCHES] = HARM_IF_NEW,

    [CAUSE_DAMAGED_CODE] = HARM_TO_KERNEL,
    [CAUSE_LTO_ONLY] = HARM_TO_KERNEL,
    [CAUSE_NO_PTX] = HARM_TO_KERNEL,
    [CAUSE_PTX_TOO_NEW] = HARM_TO_KERNEL,
    [CAUSE_UNREADABLE_PTX] = HARM_TO_KERNEL,
    [CAUSE_UNSUPPORTED_CODE] = HARM_TO_KERNEL,
    [CAUSE_LAUNCH_REJECTED] = HARM_TO_KERNEL,

    [CAUSE_KERNEL_FAULT] = HARM_TO_RUN,
    [CAUSE_LAUNCH_INTERRUPTED] = HARM_TO_RUN,
    [CAUSE_SAMPLED_LAUNCH_STUCK] = HARM_TO_RUN,
    [CAUSE_STATIC_RUNTIME] = HARM_TO_RUN,
    [CAUSE_PACKAGED_RUNTIME] = HARM_TO_RUN,
    [CAUSE_INCOMPLETE] = HARM_TO_RUN,
    [CAUSE_RANKS_MISSING] = HARM_TO_RUN,
    [CAUSE_RECORDING_STOPPED] = HARM_TO_RUN,
    [CAUSE_RECORDS_DROPPED] = HARM_TO_RUN,
    [CAUSE_RECORDS_UNTIMED] = HARM_TO_RUN,
    [CAUSE_RECORDS_TAKEN] = HARM_TO_RUN,
    [CAUSE_TRACING_ENDED] = HARM_TO_RUN,
    [CAUSE_DIED_IN_CALL] = HARM_TO_RUN,
    [CAUSE_CUPTI_COMPLAINED] = HARM_TO_RUN,
};

static const char *tell(struct arena *arena, enum cause cause, const char *detail)
{
    return arena_printf(arena, "%s%s%s", cause_table[cause].explanation, detail ? " " : "",
                        detail ? detail : "");
}

static const char *find_breakage(const struct summary *summary, struct arena *arena)
{
    /* The summary's own notes leave out those of kernels that were not selected. */
    array_each (row, &summary->profile.notes)
        if (harms[row->cause] == HARM_TO_RUN)
            return tell(arena, row->cause, row->detail);
    array_each (note, &summary->notes)
        if (harms[note->cause] >= HARM_TO_KERNEL)
            return tell(arena, note->cause, note->detail);
    return NULL;
}

/* A run that was recorded without the launcher has no known ending. */
static bool ending_is_known(const struct run_record *run)
{
    return run->signal > 0 || run->exit_code >= 0;
}

/* A baseline with no known ending, such as a binary, is taken to succeed. */
static bool ended_alike(const struct profile *baseline, const struct run_record *run)
{
    bool any_known = false;

    array_each (other, &baseline->runs) {
        if (other->signal == run->signal && other->exit_code == run->exit_code)
            return true;
        any_known |= ending_is_known(other);
    }
    return !any_known && run->exit_code == 0;
}

static bool has_note(const struct summary *summary, enum cause cause)
{
    array_each (note, &summary->notes)
        if (note->cause == cause)
            return true;
    return false;
}

static const char *find_difference(const struct summary *baseline, const struct summary *summary,
                                   struct arena *arena)
{
    array_each (run, &summary->profile.runs) {
        if (!ending_is_known(run) || ended_alike(&baseline->profile, run))
            continue;
        if (run->signal > 0)
            return arena_printf(arena,
                                "The program died of signal %d (%s), and the baseline's did not.",
                                run->signal, strsignal(run->signal));
        return arena_printf(arena, "The program exited with status %d, and the baseline's did not.",
                            run->exit_code);
    }
    array_each (note, &summary->notes)
        if (harms[note->cause] == HARM_IF_NEW && !has_note(baseline, note->cause))
            return tell(arena, note->cause, note->detail);
    return NULL;
}

bool comparison_examine_runs(struct comparison *comparison)
{
    struct arena *arena = &comparison->arena;

    for (size_t i = 0; i < comparison->revision_count; i++) {
        struct revision *revision = &comparison->revisions[i];

        revision->broken = find_breakage(&revision->summary, arena);
        if (i > 0)
            revision->unlike_baseline =
                find_difference(&comparison->revisions[0].summary, &revision->summary, arena);
    }
    return !arena->failed;
}
