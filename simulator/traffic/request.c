#include "simulator/traffic/request.h"

bool request_stride(const uint64_t addresses[WARP_LANES], uint32_t mask, int64_t *stride_bytes)
{
    int64_t steps[WARP_LANES];
    unsigned count = 0, previous = __builtin_ctz(mask);

    each_lane (lane, mask & (mask - 1)) {
        steps[count++] = (int64_t)(addresses[lane] - addresses[previous]);
        previous = lane;
    }
    for (unsigned i = 0; i < DIVIDE_UP(count, 2); i++) {
        unsigned votes = 0;

        for (unsigned j = i; j < count; j++)
            votes += steps[j] == steps[i];
        if (2 * votes > count) {
            *stride_bytes = steps[i];
            return true;
        }
    }
    return false;
}
