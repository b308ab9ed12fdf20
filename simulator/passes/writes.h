/* For passes that walk a function forwards: which instruction made each value, and is it intact? */
#pragma once

#include "simulator/ir/ir.h"

struct writes {
    struct ir_function *function;
    uint32_t block_start; /* the first instruction of the block in hand */
    struct value_writes {
        uint32_t writers, readers; /* in the whole function */
        uint32_t last;             /* the latest writer so far, plus 1 */
    } * values;
    uint32_t last_at_home[IR_MAX_REGISTERS];
};

/*  False when memory runs out. The caller frees `values`. */
bool writes_start(struct writes *writes, struct ir_function *function);
/* Call for each instruction in turn, once it has been dealt with. */
void writes_note(struct writes *writes, uint32_t index);

/* The unguarded instruction of this block that made the value, if its sources are unchanged. */
struct ir_instruction *writes_definition(const struct writes *writes, ir_value value);
