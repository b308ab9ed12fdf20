/* A checkup for programs. */
#include "profiler/formats/json.h"

#include "profiler/views/doctor/print.h"

static const char *const capability_keys[CAPABILITY_COUNT] = {"launches", "spills",
                                                              "bank_conflicts", "dram"};

static void write_capabilities(struct json *json, const struct assessment *assessment)
{
    json_object(json, "capabilities");
    for (enum capability capability = 0; capability < CAPABILITY_COUNT; capability++) {
        const struct host_judgement *judgement = &assessment->capabilities[capability];

        json_line_object(json, capability_keys[capability]);
        json_string(json, "verdict", verdict_names[judgement->verdict]);
        json_string(json, "cause", cause_table[judgement->cause].id);
        json_end_object(json);
    }
    json_end_object(json);
}

static void write_diagnoses(struct json *json, const char *key, const struct diagnoses *list)
{
    json_array(json, key);
    for (const struct diagnosis *item = list->items; item < list->items + list->count; item++) {
        json_object(json, NULL);
        json_string(json, "cause", cause_table[item->cause].id);
        json_string(json, "explanation", item->explanation);
        json_string(json, "evidence", item->evidence);
        json_string(json, "fix", item->fix);
        json_string(json, "commands", item->commands);
        json_string(json, "who", who_name(item->who));
        json_string(json, "still_works", item->still_works);
        json_end_object(json);
    }
    json_end_array(json);
}

static void write_rdma_part(struct json *json, const char *key, const struct rdma_part *part)
{
    json_line_object(json, key);
    json_string(json, "state", presence_names[part->presence]);
    json_string(json, "evidence", part->evidence);
    json_end_object(json);
}

static void write_rdma(struct json *json, const struct rdma_assessment *rdma)
{
    json_object(json, "gpudirect_rdma");
    json_string(json, "prerequisites", presence_names[rdma->overall]);
    write_rdma_part(json, "adapter", &rdma->adapter);
    write_rdma_part(json, "peer_memory", &rdma->peer_memory);
    write_rdma_part(json, "dma_buf", &rdma->dma_buf);
    json_end_object(json);
}

static void write_self_test(struct json *json, const struct self_test *test)
{
    json_object(json, "self_test");
    json_bool(json, "passed", test->passed);
    json_bool(json, "simulated", test->simulated);
    json_string(json, "error", *test->error.message ? test->error.message : NULL);
    json_array(json, "checks");
    for (size_t i = 0; i < test->check_count; i++) {
        const struct self_check *check = &test->checks[i];

        json_line_object(json, NULL);
        json_string(json, "check", check->what);
        json_bool(json, "passed", check->passed);
        json_number(json, "least", check->least);
        json_number(json, "most", check->most);
        if (check->missing)
            json_string(json, "missing", check->missing);
        else
            json_number(json, "value", check->value);
        json_string(json, "source", check->source);
        json_end_object(json);
    }
    json_end_array(json);
    json_end_object(json);
}

void checkup_print_json(struct output *out, const struct checkup *checkup)
{
    struct json json = {out};

    json_object(&json, NULL);
    json_integer(&json, "format_version", 1);
    write_capabilities(&json, &checkup->assessment);
    json_bool(&json, "probed", checkup->assessment.probed);
    write_diagnoses(&json, "problems", &checkup->assessment.problems);
    write_diagnoses(&json, "notices", &checkup->assessment.notices);
    write_rdma(&json, &checkup->rdma);
    if (checkup->self_test)
        write_self_test(&json, checkup->self_test);
    json_object(&json, "facts");
    array_each (fact, &checkup->facts.list)
        json_string(&json, fact->key, fact->value);
    json_end_object(&json);
    json_end_object(&json);
}
