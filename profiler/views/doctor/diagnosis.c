/* A diagnosis as a paragraph with labels. */
#include "analysis/system/grants.h"
#include "profiler/views/doctor/print.h"

enum { MARGIN = 2, LABEL_WIDTH = 13 };

void commands_print(struct output *out, size_t indent, const char *commands)
{
    struct text line = {0};

    while (*commands) {
        size_t length = strcspn(commands, "\n");

        text_clear(&line);
        text_append(&line, commands, length);
        output_spaces(out, indent);
        output_safe(out, STYLE_BOLD, text_string(&line));
        output_add(out, "\n");
        commands += length + (commands[length] == '\n');
    }
    text_free(&line);
}

static void print_labelled(struct output *out, const char *label, const char *text)
{
    if (!*text)
        return;
    output_spaces(out, MARGIN);
    output_spaces(out, LABEL_WIDTH - output_safe(out, STYLE_DIM, label));
    output_wrapped(out, MARGIN + LABEL_WIDTH, text);
}

void diagnosis_print(struct output *out, const char *kind, enum style style,
                     const struct diagnosis *diagnosis)
{
    output_add(out, "\n");
    output_safe(out, style, kind);
    output_printf(out, ": %s\n", cause_table[diagnosis->cause].id);
    output_spaces(out, MARGIN);
    output_wrapped(out, MARGIN, diagnosis->explanation);
    print_labelled(out, "evidence", diagnosis->evidence);
    print_labelled(out, "fix", diagnosis->fix);
    commands_print(out, MARGIN + LABEL_WIDTH + 2, diagnosis->commands);
    print_labelled(out, "who", who_name(diagnosis->who));
    print_labelled(out, "still works", diagnosis->still_works);
}

void grants_print(struct output *out, const struct facts *facts, const char *shown)
{
    static const char label[] = "Trade-off: ";
    enum { INDENT = MARGIN + sizeof "1. " - 1 };
    struct text lines = {0};
    int number = 0;

    for (const struct grant *grant = grants; grant < grants + GRANT_COUNT; grant++) {
        if (!grant->applies(facts))
            continue;
        text_clear(&lines);
        grant->add_commands(facts, &lines);
        bool repeated = string_equal(text_string(&lines), shown);

        output_printf(out, "\n%*s%d. %s%s\n", MARGIN, "", ++number, grant->title,
                      repeated ? ", as above." : ":");
        commands_print(out, INDENT + 2, repeated ? "" : text_string(&lines));
        output_printf(out, "%*s%s", INDENT, "", label);
        output_wrapped(out, INDENT + strlen(label), grant->trade_off);
    }
    text_free(&lines);
}
