/* The rules that name root causes. Within a layer, the first that applies is the root. */
#pragma once

#include "analysis/system/diagnosis.h"
#include "base/text.h"

/* A layer can be broken whatever the state of the others, so each may yield one problem. */
enum layer {
    LAYER_WRAPPER,    /* the command keeps warpstat from the program */
    LAYER_LIBRARY,    /* libcuda */
    LAYER_DEVICE,     /* a GPU that this process may use */
    LAYER_CUPTI,      /* a CUPTI that can trace it */
    LAYER_HARDWARE,   /* a GPU and a CUPTI that can count */
    LAYER_PERMISSION, /* the right to count */
    LAYER_RIVAL,      /* nobody else is counting */
    LAYER_PROGRAM,    /* the program itself */
    LAYER_NOTICE,     /* worth knowing, and blocks nothing */
    LAYER_COUNT
};
#define LAYER_BIT(layer) (1U << (layer))

/* What a cause takes away, from the least. */
enum loss { LOSS_NOTHING, LOSS_DRAM, LOSS_COUNTERS, LOSS_TRACING };

enum answer { ANSWER_NO, ANSWER_MAYBE, ANSWER_YES };

static inline enum answer answer_not(enum answer answer)
{
    if (answer == ANSWER_MAYBE)
        return ANSWER_MAYBE;
    return answer == ANSWER_YES ? ANSWER_NO : ANSWER_YES;
}

/* Two of the verdicts of cuptiProfilerDeviceSupported, as the facts probe.support.* hold them. */
enum { SUPPORT_UNSUPPORTED = 1, SUPPORT_DISABLED = 2 };

/* A test adds evidence, and may fit the rest to the platform. An empty fix is the table's. */
struct host_finding {
    struct text evidence, fix, commands;
    enum who who;
};

struct host_rule {
    enum cause cause; /* CAUSE_NONE ends a table */
    enum layer layer;
    enum loss loss;
    /* NULL where only a result code can show the cause. */
    enum answer (*test)(const struct facts *facts, struct host_finding *finding);
    /* Runs whether or not the test agrees, since a result code may have named the cause. */
    void (*advise)(const struct facts *facts, struct host_finding *finding);
    const char *commands; /* where they are the same everywhere */
};

extern const struct host_rule device_rules[], cupti_rules[], permission_rules[], command_rules[];

#define SUDO_COMMAND \
    "sudo env PATH=\"$PATH\" LD_LIBRARY_PATH=\"$LD_LIBRARY_PATH\" warpstat run -- PROGRAM\n"

/* Adds a sentence of evidence, and returns `answer`. */
enum answer finding_add(struct host_finding *finding, enum answer answer, const char *format, ...)
    PRINTF_LIKE(3, 4);
void finding_free(struct host_finding *finding);

/* The fact, or `otherwise`. */
const char *fact_or(const struct facts *facts, const char *key, const char *otherwise);
/* Whether the process is in a container that is started with options, as Docker's are. */
bool in_service_container(const struct facts *facts);
/* Whether a GPU is known to be here, usable or not. */
bool gpu_is_present(const struct facts *facts);
void advise_joining_group(const struct facts *facts, struct host_finding *finding,
                          const char *group);
/* Whether the driver would let this process read counters. */
enum answer permission_granted(const struct facts *facts, struct host_finding *finding);

struct match {
    const struct host_rule *rule; /* NULL if none applies */
    enum answer answer;
};

/* The first rule of these layers that says yes, or else the first that says maybe. */
struct match rules_match(const struct facts *facts, unsigned layers);
/* NULL for a cause that does not lie in the host. */
const struct host_rule *rules_find(const struct facts *facts, enum cause cause);
/* The rule's loss, less what the probe has shown to work. */
enum loss rules_loss(const struct facts *facts, const struct host_rule *rule);
