#include "simulator/ops/vector_build.h"

#include <pthread.h>

#define BUILD(name)                                                                        \
    extern const struct vector_form integer_forms_##name[], float_forms_##name[],          \
        half_forms_##name[], maths_forms_##name[];                                         \
    extern const struct access_handlers access_handlers_##name;                            \
    extern const struct warp_handlers warp_handlers_##name;                                \
    extern const struct matrix_steps matrix_steps_##name;                                  \
    cost_function request_cost_of_##name;                                                  \
    op_handler run_group_multiply_##name;                                                  \
    static const struct vector_build name = {                                              \
        {integer_forms_##name, float_forms_##name, half_forms_##name, maths_forms_##name}, \
        &access_handlers_##name,                                                           \
        &warp_handlers_##name,                                                             \
        &matrix_steps_##name,                                                              \
        request_cost_of_##name,                                                            \
        run_group_multiply_##name}

BUILD(portable);

#ifdef __x86_64__
BUILD(avx2);
#endif

const struct vector_build *vector_build_choose(enum sim_vectors limit)
{
#ifdef __x86_64__
    __builtin_cpu_init();
    if (limit == SIM_VECTORS_BEST && __builtin_cpu_supports("avx2") &&
        __builtin_cpu_supports("fma") && __builtin_cpu_supports("bmi2"))
        return &avx2;
#else
    (void)limit;
#endif
    return &portable;
}

/* ---- Finding a form. Every build lists the same ones, so one hash table serves them all. ---- */

#define INDEX_BITS 11 /* leaves three quarters of the table empty */
#define FORM_FLAGS (IR_NEGATED - 1)

static struct form_place {
    uint64_t key; /* 0 in a free slot */
    uint16_t list, row;
} form_index[1 << INDEX_BITS];

static uint64_t key_of(struct vector_form form)
{
    return (uint64_t)(form.flags & FORM_FLAGS) << 32 | form.rounding << 24 |
           form.source_type << 16 | form.type << 8 | form.opcode;
}

static struct form_place *place_of(uint64_t key)
{
    size_t slot = key * 0x9e3779b97f4a7c15 >> (64 - INDEX_BITS);

    while (form_index[slot].key && form_index[slot].key != key)
        slot = (slot + 1) % COUNT_OF(form_index);
    return &form_index[slot];
}

static void fill_index(void)
{
    for (unsigned list = 0; list < FORM_LISTS; list++)
        for (unsigned row = 0; portable.forms[list][row].run; row++)
            *place_of(key_of(portable.forms[list][row])) =
                (struct form_place){key_of(portable.forms[list][row]), list, row};
}

op_handler *vector_form_find(const struct vector_build *build,
                             const struct ir_instruction *instruction)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, fill_index);

    const struct form_place *place = place_of(key_of(
        (struct vector_form){NULL, instruction->opcode, instruction->type, instruction->flags,
                             instruction->rounding, instruction->source_type}));

    return place->key ? build->forms[place->list][place->row].run : NULL;
}
