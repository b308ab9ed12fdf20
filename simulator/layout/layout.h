/* Tests pads and swizzles, by replaying the witnesses' requests as if the array lay otherwise. */
#pragma once

#include "simulator/traffic/meter.h"

/*
 * Gives each of the result's sites that has conflicts its `replay`, where the witnesses saw them.
 * `numbers` has the traffic's number for each of those sites. False when memory runs out.
 */
bool layouts_try(const struct traffic *traffic, const uint32_t *numbers, uint32_t block_width,
                 struct sim_result *result);
