#include <stdio.h>
#include <unistd.h>

#include "analysis/profile/notes.h"
#include "base/clock.h"
#include "base/thread.h"
#include "profiler/commands/commands.h"
#include "profiler/commands/target.h"
#include "profiler/views/inspect/listing.h"
#include "profiler/views/report/csv.h"
#include "profiler/views/report/json.h"

#define DEFAULT_TOP 20
#define TOP_UNSET UINT64_MAX
/* Each thread holds a whole cubin, and past this many the disk is the limit. */
#define DEFAULT_THREAD_LIMIT 8
#define PROBLEMS_SAID 20
#define PROGRESS_INTERVAL_NS (200 * MILLISECOND_NS)

enum format { FORMAT_TABLE, FORMAT_JSON, FORMAT_CSV };

static const char *const format_names[] = {"table", "json", "csv", NULL};

struct inspect_options {
    struct pattern kernel;
    const char *arch;
    uint64_t block;
    uint64_t top;
    bool all, detail;
    int format;
    const char *output;
    uint64_t threads;
};

struct progress {
    int64_t due_ns;
    bool shown;
};

static void show_progress(void *context, uint64_t done_bytes, uint64_t total_bytes)
{
    struct progress *progress = context;
    int64_t now_ns = clock_monotonic_ns();

    if (now_ns < progress->due_ns)
        return;
    progress->due_ns = now_ns + PROGRESS_INTERVAL_NS;
    progress->shown = true;
    fprintf(stderr, "\rread %s of %s\033[K", units_bytes(done_bytes).text,
            units_bytes(total_bytes).text);
}

static bool take_inventory(struct inventory *inventory, struct operands paths,
                           const struct inspect_options *options, struct error *err)
{
    bool is_table = options->format == FORMAT_TABLE;
    bool on_terminal = isatty(STDERR_FILENO) && !string_equal(getenv("TERM"), "dumb");
    struct progress progress = {clock_monotonic_ns() + PROGRESS_INTERVAL_NS};
    struct inventory_options selection = {
        .kernel = pattern_if_given(&options->kernel),
        .block_threads = options->block,
        .keep = options->top != TOP_UNSET   ? options->top
                : is_table && !options->all ? DEFAULT_TOP
                                            : 0,
        .count_instructions = !is_table || options->detail,
        .threads =
            options->threads ? options->threads : MIN(thread_core_count(), DEFAULT_THREAD_LIMIT),
        .progress = on_terminal ? show_progress : NULL,
        .context = &progress,
    };

    if (options->arch)
        arch_parse(options->arch, &selection.arch);

    bool taken = inventory_take(inventory, paths.items, paths.count, &selection, err);

    if (progress.shown)
        fputs("\r\033[K", stderr);
    return taken;
}

static void say_problems(const struct inventory *inventory)
{
    size_t count = inventory->problems.count;

    for (size_t i = 0; i < MIN(count, PROBLEMS_SAID); i++)
        cli_say("skipped %s", inventory->problems.items[i].message);
    if (count > PROBLEMS_SAID)
        cli_say("skipped %zu more", count - PROBLEMS_SAID);
}

static void say_why_empty(const struct listing *listing, const struct inspect_options *options)
{
    struct text archs = {0};

    listing_add_archs(&archs, listing->inventory);
    if (options->kernel.typed)
        cli_say("no kernel%s%s in %s matches '%s'", options->arch ? " for " : "",
                options->arch ? options->arch : "", listing->subject, options->kernel.typed);
    else if (options->arch)
        cli_say("no kernel for %s in %s, whose code is for %s", options->arch, listing->subject,
                text_string(&archs));
    else if (!listing->inventory->lto_entries && !listing->inventory->problems.count)
        cli_say("the device code in %s has no kernels", listing->subject);
    text_free(&archs);
}

static void write_instructions(struct json *json, const struct variant *variant)
{
    const struct memory_instructions *instructions = listing_kernel(variant)->instructions;

    if (!instructions)
        return;
    json_line_object(json, "memory_instructions");
    for (size_t operation = 0; operation < MEMORY_OPERATION_COUNT; operation++) {
        json_object(json, memory_operation_keys[operation]);
        for (size_t width = 0; width < MEMORY_WIDTH_COUNT; width++)
            if (instructions->count[operation][width])
                json_integer(json, units_count(1U << width).text,
                             instructions->count[operation][width]);
        json_end_object(json);
    }
    json_end_object(json);
}

static bool write_listing(const struct listing *listing, const struct inspect_options *options,
                          struct error *err)
{
    struct output out;

    if (!output_open(&out, options->output, err))
        return false;
    if (options->format == FORMAT_JSON)
        report_write_json_with(&out, listing->summary, write_instructions);
    else if (options->format == FORMAT_CSV)
        report_write_csv(&out, listing->summary);
    else
        listing_write(&out, listing);
    return output_close(&out, err);
}

/* The table marks every figure that is a bound or inferred, so each such cause needs its note. */
static bool explain_marks(struct summary *summary)
{
    array_each (variant, &summary->variants) {
        for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
            struct figure figure = variant->figures->of[metric];

            if (figure_known(figure) && figure.cause &&
                !summary_add_note(summary, figure.cause, NULL))
                return false;
        }
    }
    return true;
}

static bool present(const struct inventory *inventory, struct operands paths,
                    const struct inspect_options *options, struct error *err)
{
    struct summary summary = {0};
    struct listing listing = {inventory, &summary,
                              paths.count == 1 ? paths.items[0] : "these files",
                              .detail = options->detail, .shows_all_archs = !options->arch};

    say_problems(inventory);
    if (!inventory->totals.kernels && inventory->problems.count)
        return error_set(err, "no kernel could be read from %s", listing.subject);
    if (!inventory->has_device_code && store_recognizes(paths.items[0]))
        return error_set(err, "%s is a profile; `warpstat report` reads it", paths.items[0]);
    if (!inventory->has_device_code)
        return error_set(err, "no CUDA device code in %s", listing.subject);
    if (!inventory->totals.kernels)
        say_why_empty(&listing, options);

    bool written = summary_from_inventory(&summary, inventory) && explain_marks(&summary)
                       ? write_listing(&listing, options, err)
                       : error_no_memory(err);

    summary_free(&summary);
    return written;
}

static int inspect_main(int argc, char **argv)
{
    struct inspect_options options = {.top = TOP_UNSET, .format = FORMAT_UNSET};
    struct operands paths = cli_parse(&inspect_command, argc, argv, &options);
    struct inventory inventory;
    struct error err;

    if (!paths.count)
        return cli_usage_error(&inspect_command, "name a binary or a directory to inspect");
    if (!target_is_safe(options.output, paths, &err))
        return cli_fail(&err);
    options.format = target_format(options.output, options.format, format_names);

    bool done = take_inventory(&inventory, paths, &options, &err) &&
                present(&inventory, paths, &options, &err);

    inventory_free(&inventory);
    return done ? STATUS_OK : cli_fail(&err);
}

#define FIELD(name) offsetof(struct inspect_options, name)

const struct command inspect_command = {
    .name = "inspect",
    .summary = "Show the spills and resources of the kernels in any CUDA binary",
    .operands = "BINARY...",
    .description =
        "Reads executables, libraries, objects, archives, cubins, fatbins and directories of them, "
        "and lists each kernel's registers, stack, spills, shared memory and occupancy, the worst "
        "first. It needs no GPU and no toolkit. Code built with -lineinfo also shows the source "
        "lines that spill.",
    .example = "warpstat inspect ./app\n"
               "warpstat inspect libcublas.so --arch sm_90 --kernel gemm --format json",
    .options =
        (const struct cli_option[]){
            {"kernel", OPTION_PATTERN, FIELD(kernel), "REGEX",
             "Only kernels whose demangled name matches."},
            {"arch", OPTION_ARCH, FIELD(arch), "sm_XX", "Only code for this architecture."},
            {"block", OPTION_BLOCK, FIELD(block), "N",
             "Give occupancy at N threads a block, such as 256 or 32x8, not at each kernel's best "
             "size."},
            {"top", OPTION_COUNT, FIELD(top), "N",
             "Only the N worst kernels. The table's default is 20."},
            {"all", OPTION_FLAG, FIELD(all), NULL, "Put every kernel in the table."},
            {"detail", OPTION_FLAG, FIELD(detail), NULL,
             "Add each kernel's whole name, every figure and line, and memory instructions by "
             "width."},
            {"format", OPTION_CHOICE, FIELD(format), NULL, "The form of the output.",
             .choices = format_names},
            {"output", OPTION_PATH, FIELD(output), "FILE", TARGET_HELP, 'o'},
            {"threads", OPTION_COUNT, FIELD(threads), "N",
             "Read with N threads. The default is one for each core, up to 8.", .least = 1,
             .most = 256},
            {0},
        },
    .main = inspect_main,
};
