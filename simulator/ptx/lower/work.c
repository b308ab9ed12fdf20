/* The work that PTX shows. Its integer and memory instructions say little about the machine's. */
#include "simulator/ptx/lower/lowering.h"

static void count_arithmetic(const struct ir_instruction *instruction, struct ir_work *work)
{
    unsigned flops = ir_type_elements(instruction->type) * (instruction->opcode == IR_MAD ? 2 : 1);

    if (instruction->type == IR_F32)
        work->of[SIM_FP32]++;
    if (instruction->type == IR_F64)
        work->of[SIM_FP64]++;
    if (ir_type_is_float(instruction->type))
        ir_work_add_flops(work, flops, instruction->guard != IR_NONE);
}

static struct tensor_product describe_product(const struct ir_product *product)
{
    enum ir_type factor = product->fragments[PRODUCT_A].type;

    return (struct tensor_product){product->shape, ir_types[factor].bits, ir_type_is_float(factor),
                                   product->fragments[PRODUCT_D].type == IR_F32};
}

void count_work(const struct ir_function *function, size_t first, struct ir_work *work)
{
    for (size_t i = first; i < function->instructions.count; i++) {
        const struct ir_instruction *instruction = &function->instructions.items[i];

        switch (instruction->opcode) {
        case IR_ADD:
        case IR_SUB:
        case IR_MUL:
        case IR_MAD:
            count_arithmetic(instruction, work);
            break;
        case IR_RCP:
        case IR_SQRT:
        case IR_RSQRT:
        case IR_EXP2:
        case IR_LOG2:
        case IR_SIN:
        case IR_COS:
        case IR_TANH:
            work->of[SIM_SPECIAL]++;
            break;
        case IR_MATRIX_MULTIPLY:
            ir_work_add_product(work, describe_product(instruction->product),
                                instruction->guard != IR_NONE);
            break;
        default:
            break;
        }
    }
}
