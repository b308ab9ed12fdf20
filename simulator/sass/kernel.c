#include "simulator/sass/lower.h"

bool sass_lower(const struct sim_machine_code *code, const struct sim_code_kernel *kernel,
                struct ir_kernel *lowered, struct error *err)
{
    (void)code, (void)kernel, (void)lowered;
    return error_set(err, "the simulator cannot run machine code yet");
}
