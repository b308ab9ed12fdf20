#include "injection/shadow/arguments.h"

#include <string.h>

static bool copy_buffer(void *const *extra, size_t wanted_bytes, uint8_t *packed)
{
    const void *buffer = NULL;
    const size_t *bytes = NULL;

    for (; extra[0] != CU_LAUNCH_PARAM_END; extra += 2) {
        if (extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER)
            buffer = extra[1];
        else if (extra[0] == CU_LAUNCH_PARAM_BUFFER_SIZE)
            bytes = extra[1];
        else
            return false;
    }
    if (!buffer || !bytes || *bytes < wanted_bytes)
        return false;
    memcpy(packed, buffer, wanted_bytes);
    return true;
}

bool arguments_pack(const struct launch_call *call, const struct sim_kernel_info *kernel,
                    uint8_t *packed)
{
    if (kernel->parameter_count == 0)
        return true;

    const struct sim_parameter *last = &kernel->parameters[kernel->parameter_count - 1];

    if (!call->parameters)
        return call->extra && copy_buffer(call->extra, last->offset + last->bytes, packed);
    for (uint32_t i = 0; i < kernel->parameter_count; i++) {
        if (!call->parameters[i])
            return false;
        memcpy(packed + kernel->parameters[i].offset, call->parameters[i],
               kernel->parameters[i].bytes);
    }
    return true;
}

struct launch_attributes arguments_read_attributes(const struct launch_call *call)
{
    struct launch_attributes attributes = {.cooperative = call->cooperative};
    const CUlaunchConfig *config = call->config;

    for (unsigned i = 0; config && config->attrs && i < config->numAttrs; i++) {
        const CUlaunchAttributeValue *value = &config->attrs[i].value;

        if (config->attrs[i].id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE)
            attributes.cooperative = value->cooperative;
        if (config->attrs[i].id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION)
            memcpy(attributes.cluster, &value->clusterDim, sizeof attributes.cluster);
    }
    return attributes;
}
