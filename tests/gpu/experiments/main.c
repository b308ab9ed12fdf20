#include <stdio.h>

#include "base/text.h"
#include "tests/gpu/experiments/experiments.h"

static const struct {
    const char *name;
    void (*run)(void);
} experiments[] = {
    {"session", experiment_session},     {"graph", experiment_graph},
    {"refusal", experiment_refusal},     {"sass", experiment_sass},
    {"variables", experiment_variables}, {"tensor-map", experiment_tensor_map},
};

int main(int count, char **words)
{
    for (size_t i = 0; count == 3 && i < COUNT_OF(experiments); i++) {
        if (!string_equal(words[1], experiments[i].name))
            continue;
        if (trial_start_driver() && trial_load_cupti(words[2]))
            experiments[i].run();
        trial_end();
    }
    fputs("usage: gpu-experiment NAME CUPTI\n", stderr);
    return 2;
}
