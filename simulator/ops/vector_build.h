/*
 * The handlers that speed depends on. The files named *_vector.c are compiled once for each set of
 * vector instructions, and a launch uses the widest that the processor has.
 */
#pragma once

#include "simulator/machine/executable.h"

/* A handler for all 32 lanes of one exact form. Where a scalar form exists too, they agree. */
struct vector_form {
    op_handler *run; /* NULL ends a list */
    enum ir_opcode opcode;
    enum ir_type type;
    uint32_t flags;
    enum ir_rounding rounding;
    enum ir_type source_type;
};

enum { FORMS_OF_INTEGERS, FORMS_OF_FLOATS, FORMS_OF_HALVES, FORMS_OF_MATHS, FORM_LISTS };

struct access_handlers {
    op_handler *any, *polling_load;
    /* For a single 32-bit element that is not just counted. */
    op_handler *load_global_word, *store_global_word, *load_shared_word, *store_shared_word;
    /* For aligned offsets from an address whose pattern an earlier op has computed. */
    op_handler *load_shared_word_again, *load_shared_words_again;
    __typeof__(warp_count) *count;
};

struct warp_handlers {
    op_handler *run_guarded, *run_keeping;
    op_handler *thread_index, *block_index;
    op_handler *shuffle[IR_SHUFFLE_INDEX + 1];
    uint32_t (*union_of)(const uint32_t *row, uint32_t mask);
};

struct matrix_steps {
    /* Between one element of a register's row and 32 doubles. Narrow the elements in order. */
    void (*widen)(double *values, const void *row, enum ir_type type, unsigned element);
    void (*narrow)(void *row, const double *values, enum ir_type type, unsigned element);
    /* sums += a * b, all stored by rows. */
    void (*multiply_add)(double *sums, const double *a, const double *b, unsigned rows,
                         unsigned width, unsigned depth);
};

struct vector_build {
    const struct vector_form *forms[FORM_LISTS];
    const struct access_handlers *access;
    const struct warp_handlers *warp;
    const struct matrix_steps *matrix;
    cost_function *cost_of;
    op_handler *group_multiply;
};

const struct vector_build *vector_build_choose(enum sim_vectors limit);
/* NULL where the instruction has no vector form. */
op_handler *vector_form_find(const struct vector_build *build,
                             const struct ir_instruction *instruction);
