#include "simulator/ops/lanewise.h"

static void read_source(const void *row, enum ir_type type, struct lane *lanes, unsigned source)
{
    const uint32_t *narrow = row;
    const uint64_t *wide = row;
    unsigned bits = ir_types[type].bits;
    bool is_signed = ir_type_is_signed(type);

    if (type == IR_PRED) {
        for (unsigned lane = 0; lane < WARP_LANES; lane++)
            lanes[lane].sources[source] = *narrow >> lane & 1;
    } else if (bits > 32) {
        for (unsigned lane = 0; lane < WARP_LANES; lane++)
            lanes[lane].sources[source] = wide[lane];
    } else {
        for (unsigned lane = 0; lane < WARP_LANES; lane++)
            lanes[lane].sources[source] = extend(narrow[lane], bits, is_signed);
    }
}

static void write_result(void *row, enum ir_type type, const uint64_t *results, uint32_t mask)
{
    uint32_t *narrow = row;
    uint64_t *wide = row;

    if (type == IR_PRED) {
        *narrow &= ~mask;
        each_lane (lane, mask)
            *narrow |= (uint32_t)(results[lane] & 1) << lane;
    } else if (ir_types[type].bits > 32) {
        each_lane (lane, mask)
            wide[lane] = results[lane];
    } else {
        each_lane (lane, mask)
            narrow[lane] = results[lane];
    }
}

void run_lanewise(struct warp *warp, const struct op *op)
{
    const struct ir_instruction *instruction = op_instruction(op);
    const struct ir_opcode_facts *signature = &ir_opcodes[instruction->opcode];
    struct lane lanes[WARP_LANES];
    uint64_t results[WARP_LANES];

    for (unsigned i = 0; i < instruction->source_count; i++)
        read_source(op_row(warp, op, 1 + i), ir_letter_type(instruction, signature->sources[i]),
                    lanes, i);
    each_lane (lane, warp->mask)
        results[lane] = op->compute(instruction, &lanes[lane]);
    write_result(op_row(warp, op, 0), ir_letter_type(instruction, signature->results[0]), results,
                 warp->mask);
}

lane_function *scalar_form_find(const struct ir_instruction *instruction)
{
    if (instruction->opcode == IR_VIDEO)
        return compute_video;
    return conversion_function(instruction) ?: float_function(instruction) ?: integer_function(instruction);
}
