#include "injection/device/profiling/progress.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "analysis/binary/names.h"
#include "base/clock.h"
#include "base/file.h"
#include "injection/device/profiling/interrupts.h"
#include "injection/recorder/recorder.h"

#define TERMINAL_DELAY_NS SECOND_NS
#define LOG_DELAY_NS (5 * SECOND_NS)
#define LOG_INTERVAL_LIMIT_NS (60 * SECOND_NS)

/* The driver runs one launch at a time, but the host may be waiting meanwhile. */
static int64_t started_ns, shown_ns;
static unsigned watchers;
static bool line_is_open;

void progress_begin(void)
{
    if (watchers++ > 0)
        return;
    started_ns = clock_monotonic_ns();
    shown_ns = 0;
    interrupts_watch();
}

void progress_make_printable(char *text)
{
    for (char *letter = text; letter && *letter; letter++)
        if (*letter < ' ' || *letter > '~')
            *letter = '?';
}

static void show(const char *mangled_name, uint64_t done, uint64_t blocks, int64_t elapsed_ns,
                 bool terminal)
{
    struct arena scratch = {0};
    struct text line = {0};
    char *name = name_demangle(&scratch, mangled_name);
    double seconds = (double)elapsed_ns / SECOND_NS;

    name = name ? name_without_arguments(&scratch, name) : NULL;
    progress_make_printable(name);
    text_printf(&line, "%swarpstat: simulating %.24s: %" PRIu64 " of %" PRIu64 " blocks in %.0f s",
                terminal ? "\r" : "", name ?: "a kernel", done, blocks, seconds);
    if (done > 0)
        text_printf(&line, ", %.0f s left", seconds * (double)(blocks - done) / (double)done);
    text_add(&line, terminal ? "\033[K" : "\n");
    file_write_all(STDERR_FILENO, line.data, line.length);
    line_is_open = terminal;
    text_free(&line);
    arena_free(&scratch);
}

/* A terminal's line is redrawn in place. A log gets lines at doubling intervals. */
bool progress_continues(const struct driver_launch *launch, uint64_t blocks_done, uint64_t blocks)
{
    int64_t now_ns = clock_monotonic_ns(), elapsed_ns = now_ns - started_ns;

    if (!recorder_settings()->quiet && elapsed_ns >= TERMINAL_DELAY_NS) {
        bool terminal = isatty(STDERR_FILENO);

        if (terminal ||
            elapsed_ns >= shown_ns + MIN(MAX(shown_ns, LOG_DELAY_NS), LOG_INTERVAL_LIMIT_NS)) {
            show(launch->kernel->name, blocks_done, blocks, elapsed_ns, terminal);
            shown_ns = elapsed_ns;
        }
    }
    return interrupts_allow_more();
}

void progress_end(void)
{
    static const char erase[] = "\r\033[K";

    if (--watchers > 0)
        return;
    if (line_is_open)
        file_write_all(STDERR_FILENO, erase, sizeof erase - 1);
    line_is_open = false;
    interrupts_unwatch();
}
