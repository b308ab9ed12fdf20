#include "profiler/launcher/options.h"

#include "schemas/session/environment.h"

#define FIELD(name) offsetof(struct run_options, name)

const struct cli_option run_option_table[] = {
    {"output", OPTION_PATH, FIELD(output), "FILE",
     "The profile to write. %r, %h, %p and %j become the rank, host, PID and job id. Without it, a "
     "fresh name is chosen.",
     'o'},
    {"label", OPTION_TEXT, FIELD(label), "TEXT", "A name for this run in reports and diffs."},
    {"repeat", OPTION_COUNT, FIELD(repeat), "N",
     "Run the program N times into one profile, so that diff can tell a change from noise.",
     .least = 1, .most = 10000},
    {"quiet", OPTION_FLAG, FIELD(quiet), NULL, "Print no summary and no progress.", 'q'},
    {"counters", OPTION_CHOICE, FIELD(counters), NULL,
     "Whether to sample launches for conflicts and DRAM traffic. auto samples a few of each kernel "
     "within a time budget; on lifts the budget and reads counters in multi-rank jobs too; both "
     "also "
     "simulates the launches that it measures.",
     .choices = counters_mode_names},
    {"kernel", OPTION_PATTERN, FIELD(kernel), "REGEX",
     "Sample only kernels whose demangled name matches. All launches are still traced."},
    {"launch-skip", OPTION_COUNT, FIELD(launch_skip), "N",
     "Sample none of the first N matching launches."},
    {"launch-count", OPTION_COUNT, FIELD(launch_count), "N", "Sample at most N launches.",
     .least = 1},
    {"budget", OPTION_DURATION, FIELD(budget_ms), "TIME",
     "The time that sampling may add to a process, and again at its exit.", .least = 1},
    {"deadline", OPTION_DURATION, FIELD(deadline_ms), "TIME",
     "The longest that one sampled launch may be held back; under --simulate, that a kernel may "
     "wait for a write.",
     .least = 1},
    {"delay", OPTION_DURATION, FIELD(delay_ms), "TIME",
     "Record nothing for this long, such as 90s or 5m."},
    {"duration", OPTION_DURATION, FIELD(duration_ms), "TIME",
     "Stop recording after this long. The program goes on.", .least = 1},
    {"wait-for-start", OPTION_FLAG, FIELD(wait_for_start), NULL,
     "Record nothing until the program calls cudaProfilerStart."},
    {"cupti", OPTION_PATH, FIELD(cupti), "PATH", "The CUPTI library to use, or its directory."},
    {"simulate", OPTION_FLAG, FIELD(simulate), NULL,
     "Run the kernels on the CPU instead of a GPU."},
    {"gpu", OPTION_TEXT, FIELD(gpu), "NAME",
     "The GPU to simulate, such as A100, H100 PCIe or rtx4090. An unknown name lists them all."},
    {"arch", OPTION_ARCH, FIELD(arch), "sm_XX", "The architecture of the simulated device."},
    {"sample-blocks", OPTION_COUNT, FIELD(sample_blocks), "N",
     "Simulate only N blocks of a launch and scale up. Under --simulate, the program's results are "
     "then incomplete.",
     .least = 1},
    {"sample-launches", OPTION_COUNT, FIELD(sample_launches), "N",
     "Under --simulate, run only the first N launches of each kernel and shape. The program's "
     "results are then incomplete.",
     .least = 1},
    {"threads", OPTION_COUNT, FIELD(threads), "N",
     "CPU threads for the simulated device; the default is every core.", .least = 1, .most = 4096},
    {0},
};
