#include "injection/collector/sampling/simulated.h"

#include "injection/collector/sampling/gate.h"

void simulated_record(struct target *target, struct launch_class *class, uint64_t ordinal,
                      struct shadow *shadow)
{
    const struct kernel *kernel = target_kernel(target);
    uint32_t shape_id = target_shape_id(target);

    if (!kernel || !shape_id)
        return;
    if (class->run_length)
        figures_doubt_other_launches(&shadow->sample.figures);

    uint32_t id = shadow_record(shadow, kernel->id, shape_id, ordinal);

    gate_lock();
    class_add_sample(class, SOURCE_SIMULATED, id, ordinal);
    gate_unlock();
}
