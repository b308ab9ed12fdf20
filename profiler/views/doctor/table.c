/* A checkup for the terminal: the verdicts, then what stands in the way, then the installation. */
#include "profiler/formats/table.h"

#include "analysis/system/grants.h"
#include "analysis/system/releases.h"
#include "profiler/views/doctor/print.h"

const char *const verdict_names[] = {
    [HOST_WORKS] = "works",
    [HOST_SIMULATED] = "works by simulation",
    [HOST_BLOCKED] = "blocked",
    [HOST_UNKNOWN] = "unknown",
};

const char *const presence_names[] = {
    [PRESENCE_UNKNOWN] = "unknown",
    [PRESENCE_ABSENT] = "absent",
    [PRESENCE_PRESENT] = "present",
};

static const char *const capability_titles[CAPABILITY_COUNT] = {"launches", "spills",
                                                                "bank conflicts", "DRAM"};
static const enum style verdict_styles[] = {STYLE_GOOD, STYLE_WARNING, STYLE_BAD, STYLE_WARNING};

static void add_columns(struct table *table, size_t count)
{
    for (size_t i = 1; i <= count; i++)
        table_add_column(table, (struct table_column){.wraps = i == count});
}

static void finish_table(struct table *table, struct output *out)
{
    table_print(table, out);
    table_free(table);
}

static const char *ground_for(const struct assessment *assessment, enum capability capability)
{
    const struct host_judgement *judgement = &assessment->capabilities[capability];

    if (capability == CAPABILITY_SPILLS)
        return "read from the binary, which needs no GPU";
    if (judgement->cause)
        return cause_table[judgement->cause].id;
    if (judgement->verdict == HOST_UNKNOWN)
        return "nothing shows whether there is a GPU";
    return assessment->probed ? "confirmed on the GPU" : "predicted from files";
}

static void print_verdicts(struct output *out, const struct assessment *assessment)
{
    struct table table = {0};

    add_columns(&table, 3);
    for (enum capability capability = 0; capability < CAPABILITY_COUNT; capability++) {
        enum host_verdict verdict = assessment->capabilities[capability].verdict;

        table_add(&table, STYLE_PLAIN, capability_titles[capability]);
        table_add(&table, verdict_styles[verdict], verdict_names[verdict]);
        table_add(&table, STYLE_DIM, ground_for(assessment, capability));
    }
    finish_table(&table, out);
}

/* Adds a row, with its label only if it is the first of its kind, and clears the line. */
static void add_row(struct table *table, int index, const char *label, struct text *line)
{
    table_add(table, STYLE_DIM, index ? "" : label);
    table_add(table, STYLE_PLAIN, text_string(line));
    text_clear(line);
}

static void add_detail(struct text *line, const char *detail)
{
    if (detail)
        text_printf(line, "%s%s", line->length ? ", " : "", detail);
}

static void add_cuda(struct text *line, const char *prefix, int version)
{
    if (version)
        text_printf(line, "%s%sCUDA %d.%d", line->length ? ", " : "", prefix, CUDA_MAJOR(version),
                    CUDA_MINOR(version));
}

static void add_host(struct table *table, const struct facts *facts, struct text *line)
{
    if (facts_get(facts, "host.kernel"))
        text_printf(line, "Linux %s", facts_get(facts, "host.kernel"));
    add_detail(line, facts_get(facts, "host.platform"));
    add_detail(line, facts_get(facts, "host.container"));
    add_detail(line, facts_equal(facts, "user.namespace", "nested") ? "user namespace" : NULL);
    add_detail(line, facts_get(facts, "host.scheduler"));
    if (line->length)
        add_row(table, 0, "host", line);
}

/* The probe sees the GPUs that this process may use; the files see all. */
static void add_gpus(struct table *table, const struct facts *facts, struct text *line)
{
    bool probed = facts_item(facts, "probe.device", 0, "name");
    const char *group = probed ? "probe.device" : "gpu";
    int count = 0;

    for (; facts_item(facts, group, count, probed ? "name" : "bus"); count++) {
        add_detail(line, facts_item(facts, group, count, probed ? "name" : "model"));
        add_detail(line, facts_item(facts, group, count, probed ? "arch" : "bus"));
        add_row(table, count, "GPU", line);
    }
    if (!count) {
        text_add(line, "none listed");
        add_row(table, 0, "GPU", line);
    }
}

static void add_driver(struct table *table, const struct facts *facts, struct text *line)
{
    add_detail(line, facts_get(facts, "driver.version"));
    if (!line->length)
        text_add(line, facts_equal(facts, "driver.loaded", "no") ? "no kernel module" : "unknown");
    add_detail(line, facts_get(facts, "driver.flavour"));
    add_cuda(line, "supports ", release_of_driver_cuda(facts));
    if (facts_get(facts, "driver.admin_only"))
        text_printf(line, ", RmProfilingAdminOnly: %s", facts_get(facts, "driver.admin_only"));
    add_row(table, 0, "driver", line);

    add_detail(line, facts_get(facts, "libcuda.file"));
    if (!line->length)
        add_detail(line, facts_get(facts, "probe.driver.library"));
    if (!line->length)
        text_add(line, facts_get(facts, "libcuda.found") ? "none found" : "unknown");
    add_row(table, 0, "libcuda", line);
}

static int cuda_of_item(const struct facts *facts, const char *group, int index)
{
    uint64_t version;

    return string_to_count(facts_item(facts, group, index, "cuda"), &version) &&
                   version <= INT32_MAX
               ? (int)version
               : 0;
}

static void add_toolkits(struct table *table, const struct facts *facts, struct text *line)
{
    for (int i = 0; facts_item(facts, "toolkit", i, "path"); i++) {
        add_detail(line, facts_item(facts, "toolkit", i, "path"));
        add_cuda(line, "", cuda_of_item(facts, "toolkit", i));
        add_detail(line, facts_item(facts, "toolkit", i, "origin"));
        add_row(table, i, "toolkit", line);
    }
}

static void add_cuptis(struct table *table, const struct facts *facts, struct text *line)
{
    const char *path;
    int count = 0;

    for (; (path = facts_item(facts, "cupti", count, "path")); count++) {
        add_detail(line, path);
        add_cuda(line, "", cuda_of_item(facts, "cupti", count));
        add_detail(line, facts_item(facts, "cupti", count, "origin"));
        add_detail(line, facts_item(facts, "cupti", count, "objection"));
        if (string_equal(facts_item(facts, "cupti", count, "counters"), "no"))
            add_detail(line, "traces only");
        if (string_equal(facts_item(facts, "cupti", count, "counters"), "unpaired"))
            add_detail(line, "without libnvperf");
        if (facts_equal(facts, "cupti.path", path))
            text_add(line, facts_get(facts, "cupti.asked")
                               ? ": chosen"
                               : ": chosen as the first that fits, unless the program has its own");
        add_row(table, count, "CUPTI", line);
    }
    if (!count) {
        text_add(line, facts_get(facts, "cupti.count") ? "none found" : "unknown");
        if (facts_get(facts, "cupti.asked"))
            text_printf(line, " at %s", facts_get(facts, "cupti.asked"));
        add_row(table, 0, "CUPTI", line);
    }
}

static void add_rdma_part(struct table *table, const char *name, const struct rdma_part *part)
{
    table_add(table, STYLE_DIM, "");
    table_printf(table, STYLE_PLAIN, "%s %s: %s", name, presence_names[part->presence],
                 part->evidence);
}

static void add_rdma(struct table *table, const struct checkup *checkup)
{
    const struct rdma_assessment *rdma = &checkup->rdma;

    table_add(table, STYLE_DIM, "RDMA");
    table_printf(table, STYLE_PLAIN, "GPUDirect prerequisites %s%s", presence_names[rdma->overall],
                 rdma->overall == PRESENCE_PRESENT ? "; only a transfer proves that it works" : "");
    add_rdma_part(table, "adapter", &rdma->adapter);
    if (rdma->adapter.presence == PRESENCE_PRESENT) {
        add_rdma_part(table, "peer memory", &rdma->peer_memory);
        add_rdma_part(table, "dma-buf", &rdma->dma_buf);
    }
    if (facts_get(&checkup->facts, "rdma.gdrcopy")) {
        table_add(table, STYLE_DIM, "GDRCopy");
        table_add(table, STYLE_PLAIN, "loaded, which says nothing about RDMA");
    }
    if (facts_get(&checkup->facts, "rdma.storage")) {
        table_add(table, STYLE_DIM, "storage");
        table_add(table, STYLE_PLAIN, "GPUDirect Storage is loaded, which says nothing about RDMA");
    }
}

static void print_installation(struct output *out, const struct checkup *checkup)
{
    struct table table = {0};
    struct text line = {0};

    add_columns(&table, 2);
    add_host(&table, &checkup->facts, &line);
    add_gpus(&table, &checkup->facts, &line);
    add_driver(&table, &checkup->facts, &line);
    add_toolkits(&table, &checkup->facts, &line);
    add_cuptis(&table, &checkup->facts, &line);
    add_rdma(&table, checkup);
    if (facts_get(&checkup->facts, "probe.not_run")) {
        text_printf(&line, "did not start: %s", facts_get(&checkup->facts, "probe.not_run"));
        add_row(&table, 0, "probe", &line);
    }
    output_add(out, "\n");
    finish_table(&table, out);
    text_free(&line);
}

static void add_check(struct table *table, const struct self_check *check)
{
    table_add(table, check->passed ? STYLE_GOOD : STYLE_BAD, check->passed ? "ok" : "FAILED");
    table_add(table, STYLE_PLAIN, check->what);
    if (check->least == check->most)
        table_printf(table, STYLE_PLAIN, "%.0f", check->least);
    else
        table_printf(table, STYLE_PLAIN, "%.0f to %.0f", check->least, check->most);
    if (check->missing)
        table_printf(table, STYLE_PLAIN, "missing (%s)", check->missing);
    else
        table_printf(table, STYLE_PLAIN, "%.0f", check->value);
    table_add(table, STYLE_DIM, check->source ? check->source : "");
}

static void print_self_test(struct output *out, const struct self_test *test)
{
    static const char *const headings[] = {"", "check", "expected", "found", "source"};
    struct table table = {.indent = 2};

    output_printf(out, "\nself-test on %s: ", test->simulated ? "the simulated device" : "the GPU");
    output_safe(out, test->passed ? STYLE_GOOD : STYLE_BAD, test->passed ? "passed" : "FAILED");
    output_add(out, "\n");
    if (*test->error.message) {
        output_spaces(out, 2);
        output_wrapped(out, 2, test->error.message);
        return;
    }
    for (size_t i = 0; i < COUNT_OF(headings); i++)
        table_add_column(&table, (struct table_column){headings[i], .right = i == 2 || i == 3});
    for (size_t i = 0; i < test->check_count; i++)
        add_check(&table, &test->checks[i]);
    finish_table(&table, out);
}

static void print_problem(struct output *out, const struct facts *facts,
                          const struct diagnosis *problem)
{
    diagnosis_print(out, "cause", STYLE_WARNING, problem);
    if (!grants_lift(facts, problem->cause))
        return;
    output_add(out, "\n  Any one of these would do. The narrowest is first.\n");
    grants_print(out, facts, problem->commands);
}

static bool has_unknown(const struct assessment *assessment)
{
    for (enum capability capability = 0; capability < CAPABILITY_COUNT; capability++)
        if (assessment->capabilities[capability].verdict == HOST_UNKNOWN)
            return true;
    return false;
}

void checkup_print_table(struct output *out, const struct checkup *checkup)
{
    const struct assessment *assessment = &checkup->assessment;

    print_verdicts(out, assessment);
    if (!assessment->problems.count)
        output_add(out, has_unknown(assessment)
                            ? "\nThere is too little evidence to rule a problem out.\n"
                            : "\nNo problem found.\n");
    for (size_t i = 0; i < assessment->problems.count; i++)
        print_problem(out, &checkup->facts, &assessment->problems.items[i]);
    for (size_t i = 0; i < assessment->notices.count; i++)
        diagnosis_print(out, "possible", STYLE_PLAIN, &assessment->notices.items[i]);
    print_installation(out, checkup);
    if (checkup->self_test)
        print_self_test(out, checkup->self_test);
}
