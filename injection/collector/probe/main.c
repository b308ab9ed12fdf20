/*
 * warpstat-probe: tries the driver, tracing and counters in a process that may crash.
 * analysis/system/probe.h describes what it prints.
 */
#include <limits.h>
#include <stdio.h>

#include "base/text.h"
#include "injection/collector/probe/trial.h"

enum { EXIT_USAGE = 2 };

struct options {
    const char *cupti;
    bool subscribe_only;
};

static bool read_options(int count, char **words, struct options *options)
{
    uint64_t device;

    for (int i = 1; i < count; i++) {
        if (string_equal(words[i], "--subscribe-only"))
            options->subscribe_only = true;
        else if (string_equal(words[i], "--cupti") && words[i + 1])
            options->cupti = words[++i];
        else if (string_equal(words[i], "--device") && string_to_count(words[++i], &device) &&
                 device <= INT_MAX)
            trial.device = (int)device;
        else
            return false;
    }
    return true;
}

int main(int count, char **words)
{
    struct options options = {0};

    if (!read_options(count, words, &options)) {
        fputs("usage: warpstat-probe [--cupti PATH] [--device N] [--subscribe-only]\n", stderr);
        return EXIT_USAGE;
    }
    if (trial_start_driver() && options.cupti && trial_load_cupti(options.cupti) &&
        trial_subscribe() && !options.subscribe_only && trial_load_kernel() && trial_trace())
        trial_count();
    trial_end();
}
