#pragma once

#include "base/arena.h"
#include "injection/gpu/launch_call.h"
#include "simulator/simulator.h"

/*
 * Copies a launch's arguments, whichever way they were passed, into the kernel's parameter_bytes
 * at `packed`. False if the call gives too few.
 */
bool arguments_pack(const struct launch_call *call, const struct sim_kernel_info *kernel,
                    uint8_t *packed);

/* The parts of a kernel's arguments that its traffic depends on. */
struct argument_key {
    const struct key_field {
        uint64_t mask;
        uint32_t parameter;
        uint16_t offset; /* within the parameter */
        uint8_t bytes;   /* at most 8 */
        enum { KEY_NUMBER, KEY_POINTER, KEY_COMPARED_POINTER } kind : 8;
    } * fields;
    uint32_t field_count;
    uint32_t plain_pointers; /* these come first */
    bool compares_pointers;
};

/*
 * A word that points into an allocation in this call is a pointer. Of that the key keeps the
 * alignment; whether it is null, pinned or equal to another; and its distance from those that the
 * kernel compares it with. The fields are in the arena, which may fail.
 */
struct argument_key arguments_plan_key(const struct launch_call *call,
                                       const struct sim_kernel_info *kernel,
                                       const struct sim_needs *needs, struct arena *arena);

/* Equal for calls whose keys' fields are equal. */
uint64_t arguments_hash(const struct launch_call *call, const struct sim_kernel_info *kernel,
                        const struct argument_key *key);

/* Those that change what a kernel computes. */
struct launch_attributes {
    bool cooperative;
    uint32_t cluster[3]; /* zeros where the launch names none */
};

struct launch_attributes arguments_read_attributes(const struct launch_call *call);
