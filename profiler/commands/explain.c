#include "analysis/profile/load.h"
#include "analysis/system/grants.h"
#include "profiler/commands/commands.h"
#include "profiler/views/doctor/print.h"

enum { MARGIN = 2 };

struct explain_options {
    bool causes;
};

static void print_cell(struct output *out, const char *text)
{
    for (const char *c = text; *c; c++)
        output_printf(out, *c == '|' || *c == '<' ? "\\%c" : "%c", *c);
    output_add(out, " |");
}

static int by_id(const void *a, const void *b)
{
    return strcmp(((const struct cause_row *)a)->id, ((const struct cause_row *)b)->id);
}

static void print_causes(struct output *out)
{
    struct cause_row rows[CAUSE_COUNT - 1];

    memcpy(rows, &cause_table[1], sizeof rows);
    qsort(rows, COUNT_OF(rows), sizeof *rows, by_id);
    output_add(out,
               "# Causes of missing data\n\n"
               "A figure that is missing names one of these ids. `warpstat explain` and `warpstat "
               "doctor` add the\nevidence, and fit the fix and who can apply it to the host. This "
               "page is the output of\n`warpstat explain --causes`.\n\n"
               "| Id | Meaning | Fix | Who |\n|---|---|---|---|\n");
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        output_printf(out, "| `%s` | ", rows[i].id);
        print_cell(out, rows[i].explanation);
        output_add(out, " ");
        print_cell(out, rows[i].fix);
        output_printf(out, " %s |\n", who_name(rows[i].who));
    }
}

/* Where a cause struck first: the facts there, and the host's name if a process stored it. */
static const char *load_scene(const struct summary *summary, enum cause cause, struct facts *facts)
{
    const struct profile *profile = &summary->profile;
    struct note_row first = {.process = NO_ROW};

    for (size_t i = profile->notes.count; i-- > 0;)
        if (profile->notes.items[i].cause == cause)
            first = profile->notes.items[i];
    if (first.process == NO_ROW && profile->processes.count)
        first.process = profile->processes.items[0].run == first.run ? 0 : NO_ROW;
    facts_add_stored(facts, profile, first.run, first.process);
    return first.process == NO_ROW ? NULL : profile->processes.items[first.process].record.host;
}

/* The diagnosis, with what this run adds to its evidence. */
static struct diagnosis with_occurrence(const struct note *note, bool name_kernels,
                                        struct text *evidence)
{
    struct diagnosis diagnosis = note->diagnosis;

    if (note->call && note->code > 0 && !(note->detail && strstr(note->detail, note->call)))
        text_printf(evidence, "%s returned %d. ", note->call, note->code);
    if (note->detail && *note->detail)
        text_printf(evidence, string_ends(note->detail, ".") ? "%s " : "%s. ", note->detail);
    if (*diagnosis.evidence)
        text_printf(evidence, "%s ", diagnosis.evidence);
    if (name_kernels && note->kernel_count > 1)
        text_printf(evidence, "It concerns %zu kernels, such as %s. ", note->kernel_count,
                    note->kernel);
    else if (name_kernels && note->kernel)
        text_printf(evidence, "It concerns %s. ", note->kernel);
    if (evidence->length)
        evidence->data[--evidence->length] = '\0';
    diagnosis.evidence = text_string(evidence);
    return diagnosis;
}

static void print_paragraph(struct output *out, size_t indent, const char *text)
{
    output_spaces(out, indent);
    output_wrapped(out, indent, text);
}

static void print_request(struct output *out, const struct summary *summary,
                          const struct diagnosis *diagnosis)
{
    struct facts facts = {0};
    struct text text = {0};
    const char *host = load_scene(summary, diagnosis->cause, &facts);

    output_printf(out, "\nA request to send to your %s:\n\n", who_name(diagnosis->who));
    text_printf(&text, "I need to profile CUDA kernels on %s", host ? host : "a GPU host");
    if (facts_get(&facts, "driver.version"))
        text_printf(&text, " (driver %s)", facts_get(&facts, "driver.version"));
    if (facts_get(&facts, "user.name"))
        text_printf(&text, " as %s", facts_get(&facts, "user.name"));
    text_printf(&text, ". %s %s", diagnosis->explanation, diagnosis->evidence);
    print_paragraph(out, MARGIN, text_string(&text));
    output_add(out, "\n");
    if (grants_lift(&facts, diagnosis->cause)) {
        print_paragraph(out, MARGIN, "Could you grant one of these? The narrowest is first.");
        grants_print(out, &facts, NULL);
    } else {
        text_clear(&text);
        text_printf(&text, "Could you do the following? %s", diagnosis->fix);
        print_paragraph(out, MARGIN, text_string(&text));
        commands_print(out, MARGIN + 2, diagnosis->commands);
        if (grants_opened_to_all(diagnosis->cause))
            print_paragraph(out, MARGIN, grants[GRANT_EVERYONE].trade_off);
    }
    text_free(&text);
    facts_free(&facts);
}

static void print_note(struct output *out, const struct summary *summary, const struct note *note,
                       bool as_request)
{
    struct text evidence = {0};
    struct diagnosis diagnosis = with_occurrence(note, !as_request, &evidence);

    if (!as_request)
        diagnosis_print(out, "cause", note->minor ? STYLE_PLAIN : STYLE_WARNING, &diagnosis);
    else if (diagnosis.who == WHO_ADMINISTRATOR || diagnosis.who == WHO_CONTAINER_OWNER)
        print_request(out, summary, &diagnosis);
    text_free(&evidence);
}

static void print_explanation(struct output *out, const struct summary *summary, const char *path)
{
    const struct profile *profile = &summary->profile;

    output_safe(out, STYLE_BOLD, path);
    if (profile->runs.count && profile->runs.items[0].command) {
        output_add(out, ": ");
        output_safe(out, STYLE_PLAIN, profile->runs.items[0].command);
    }
    output_add(out, summary->notes.count ? "\n" : "\n\nNothing is missing from this profile.\n");
    for (int minor = 0; minor <= 1; minor++)
        array_each (note, &summary->notes)
            if (note->minor == minor)
                print_note(out, summary, note, false);
    array_each (note, &summary->notes)
        print_note(out, summary, note, true);
}

static bool explain_profile(struct output *out, const char *path, struct error *err)
{
    struct arena arena = {0};
    struct summary summary = {0};

    if (!path)
        path = store_newest(&arena, err);
    bool ok = path && summary_load(&summary, &path, 1, NULL, err);

    if (ok)
        print_explanation(out, &summary, path);
    summary_free(&summary);
    arena_free(&arena);
    return ok;
}

static int explain_main(int argc, char **argv)
{
    struct explain_options options = {0};
    struct operands files = cli_parse(&explain_command, argc, argv, &options);
    struct output out;
    struct error err;
    bool ok = true;

    if (files.count > !options.causes)
        return cli_usage_error(&explain_command, options.causes ? "--causes takes no profile"
                                                                : "explain takes one profile");
    output_open(&out, NULL, &err);
    if (options.causes)
        print_causes(&out);
    else
        ok = explain_profile(&out, files.items[0], &err);
    return output_close(&out, ok ? &err : NULL) && ok ? STATUS_OK : cli_fail(&err);
}

const struct command explain_command = {
    .name = "explain",
    .summary = "Say why figures are missing from a profile, and who can fix it",
    .operands = "[FILE]",
    .description =
        "Answers from the facts that were stored during the run, so it works on any machine. Where "
        "an administrator is needed, it drafts the request, with the narrowest grant first. FILE "
        "defaults to the newest profile in the current directory.",
    .example = "warpstat explain\nwarpstat explain job.db",
    .options =
        (const struct cli_option[]){
            {"causes", OPTION_FLAG, offsetof(struct explain_options, causes), NULL,
             "List every cause, as Markdown."},
            {0},
        },
    .main = explain_main,
};
