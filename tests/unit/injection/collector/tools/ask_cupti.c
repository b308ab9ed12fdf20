/*
 * ask-cupti LIBRARY KERNEL_RECORD_BYTES: puts the collector's questions to a real CUPTI, which
 * needs no GPU to answer them. test_real_cupti.py judges the answers.
 */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "injection/collector/counters/config.h"
#include "injection/gpu/driver.h"

enum { RECORD_COUNT = 3 };

static void walk_records(size_t record_bytes)
{
    uint8_t *buffer = calloc(RECORD_COUNT, record_bytes);
    CUpti_Activity *record = NULL;
    CUptiResult result;

    if (!buffer)
        abort();
    for (size_t i = 0; i < RECORD_COUNT; i++)
        *(CUpti_ActivityKernel9 *)(buffer + i * record_bytes) = (CUpti_ActivityKernel9){
            .kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, .correlationId = 100 + i};
    printf("walk");
    while (
        !(result = cupti.cuptiActivityGetNextRecord(buffer, RECORD_COUNT * record_bytes, &record)))
        printf(" %u", ((CUpti_ActivityKernel9 *)record)->correlationId);
    printf(" %d\n", result);
    free(buffer);
}

static void configure(const char *chip)
{
    struct counter_config config = {0};
    struct attempt attempt = {0};

    if (counter_config_for_chip(&config, chip, &attempt))
        printf("chip %s %zu %zu %s\n", chip, config.passes, config.count, config.names[1]);
    else
        printf("refused %s %s\n", chip, attempt.call);
}

/* How many bytes of its parameters the library writes, and how many there is room for. */
static void measure_overrun(void)
{
    enum { UNTOUCHED = 0xAA };
    PARAMETERS(CUpti_Profiler_Host_Initialize_Params, host, pHostObject, .pChipName = "GH100");
    uint8_t *bytes = (uint8_t *)host;
    size_t declared = host->structSize, written = sizeof host;

    memset(bytes + declared, UNTOUCHED, sizeof host - declared);
    if (cupti.cuptiProfilerHostInitialize(host) != CUPTI_SUCCESS)
        abort();
    while (written > declared && bytes[written - 1] == UNTOUCHED)
        written--;
    printf("written %zu %zu\n", written, sizeof host);
}

static void configure_all_chips(void)
{
    PARAMETERS(CUpti_Profiler_Host_GetSupportedChips_Params, query, ppChipNames);
    __typeof__(cuptiProfilerHostGetSupportedChips) *list =
        dlsym(dlopen(cupti.path, RTLD_NOW), "cuptiProfilerHostGetSupportedChips");

    cupti_load_counter_libraries();
    if (!list || list(query) != CUPTI_SUCCESS)
        abort();
    for (size_t i = 0; i < query->numChips; i++)
        configure(query->ppChipNames[i]);
    measure_overrun();
}

int main(int count, char **words)
{
    struct error err = {"usage: ask-cupti LIBRARY KERNEL_RECORD_BYTES"};

    if (count != 3 || !driver_load(NULL, &err) || !cupti_load(words[1], &err)) {
        puts(err.message);
        return 1;
    }
    printf("version %u %d\n", cupti.version, cupti.has_counters);
    walk_records(strtoul(words[2], NULL, 10));
    if (cupti.has_counters)
        configure_all_chips();
    fflush(stdout);
    _exit(0);
}
