/* What `doctor` and `explain` print about a host. */
#pragma once

#include "analysis/system/assessment.h"
#include "profiler/formats/output.h"
#include "profiler/views/doctor/self_test.h"

struct checkup {
    struct facts facts;
    struct assessment assessment;
    struct rdma_assessment rdma;
    const struct self_test *self_test; /* NULL unless it was asked for */
    struct arena arena;
};

extern const char *const verdict_names[], *const presence_names[];

void checkup_print_table(struct output *out, const struct checkup *checkup);
void checkup_print_json(struct output *out, const struct checkup *checkup);

/* A heading such as "problem: no-gpu", and the diagnosis beneath it. */
void diagnosis_print(struct output *out, const char *kind, enum style style,
                     const struct diagnosis *diagnosis);
/* Shell lines, each whole on its line so that it can be copied. */
void commands_print(struct output *out, size_t indent, const char *commands);
/* The grants that fit the host, numbered. One whose commands are `shown` has only its trade-off. */
void grants_print(struct output *out, const struct facts *facts, const char *shown);
