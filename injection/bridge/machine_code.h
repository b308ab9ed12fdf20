/* From a cubin's bytes to the description that the simulator runs. */
#pragma once

#include "simulator/machine_code.h"

/* Borrows the bytes until machine_code_close. Reads no instruction. NULL on failure. */
struct sim_machine_code *machine_code_open(const void *cubin, size_t size, struct error *err);
/* Borrows the PTX that the code may have been compiled from, which names callers more exactly. */
void machine_code_consult_ptx(struct sim_machine_code *code, const char *text, size_t length);
/* Accepts NULL. */
void machine_code_close(struct sim_machine_code *code);

/*
 * Writes all of a variable's first value, given every variable's address. Bank 3's value covers
 * the constants inside it.
 */
void machine_code_initial_value(const struct sim_machine_code *code, size_t variable,
                                const uint64_t *addresses, void *into);

/* Whether the compiler made the variable, for a string or a table that never changes. */
bool machine_code_is_literal(const char *variable_name);
