/* Which pipe runs each machine instruction. Where that is in doubt, it only takes an issue slot. */
#include "simulator/sass/lowering.h"

#define FIRST_ARCH_WITH_I2FP 86
#define GROUP_WARP_ROWS 16 /* of a warp group's product */

static const struct {
    enum sim_work pipe;
    uint8_t passes; /* through it */
    uint8_t flops;
} costs[ISA_OPCODE_COUNT] = {
    /* clang-format off */
    [OP_FADD] = {SIM_FP32, 1, 1}, [OP_FMUL] = {SIM_FP32, 1, 1}, [OP_FFMA] = {SIM_FP32, 1, 2},
    [OP_FADD2] = {SIM_FP32, 2, 2}, [OP_FMUL2] = {SIM_FP32, 2, 2}, [OP_FFMA2] = {SIM_FP32, 2, 4},
    [OP_DADD] = {SIM_FP64, 1, 1}, [OP_DMUL] = {SIM_FP64, 1, 1}, [OP_DFMA] = {SIM_FP64, 1, 2},
    [OP_DSETP] = {SIM_FP64, 1},
    [OP_HADD2] = {.flops = 2}, [OP_HMUL2] = {.flops = 2}, [OP_HFMA2] = {.flops = 4},
    [OP_FHADD] = {.flops = 1}, [OP_FHFMA] = {.flops = 2},

    [OP_IMAD] = {SIM_INTEGER_MULTIPLY, 1}, [OP_IDP] = {SIM_INTEGER_MULTIPLY, 1},

    [OP_IADD3] = {SIM_LOGIC, 1}, [OP_LEA] = {SIM_LOGIC, 1}, [OP_LOP3] = {SIM_LOGIC, 1},
    [OP_SHF] = {SIM_LOGIC, 1}, [OP_PRMT] = {SIM_LOGIC, 1}, [OP_IABS] = {SIM_LOGIC, 1},
    [OP_IMNMX] = {SIM_LOGIC, 1}, [OP_ISETP] = {SIM_LOGIC, 1}, [OP_SEL] = {SIM_LOGIC, 1},
    [OP_FMNMX] = {SIM_LOGIC, 1}, [OP_FSETP] = {SIM_LOGIC, 1}, [OP_FSEL] = {SIM_LOGIC, 1},
    [OP_FSET] = {SIM_LOGIC, 1}, [OP_BMSK] = {SIM_LOGIC, 1}, [OP_SGXT] = {SIM_LOGIC, 1},

    [OP_MUFU] = {SIM_SPECIAL, 1}, [OP_POPC] = {SIM_SPECIAL, 1}, [OP_FLO] = {SIM_SPECIAL, 1},
    [OP_BREV] = {SIM_SPECIAL, 1}, [OP_F2I] = {SIM_SPECIAL, 1}, [OP_I2F] = {SIM_SPECIAL, 1},
    [OP_F2F] = {SIM_SPECIAL, 1}, [OP_FRND] = {SIM_SPECIAL, 1},

    [OP_LD] = {SIM_LOAD_STORE, 1}, [OP_LDG] = {SIM_LOAD_STORE, 1}, [OP_LDL] = {SIM_LOAD_STORE, 1},
    [OP_LDS] = {SIM_LOAD_STORE, 1}, [OP_ST] = {SIM_LOAD_STORE, 1}, [OP_STG] = {SIM_LOAD_STORE, 1},
    [OP_STL] = {SIM_LOAD_STORE, 1}, [OP_STS] = {SIM_LOAD_STORE, 1}, [OP_RED] = {SIM_LOAD_STORE, 1},
    [OP_ATOM] = {SIM_LOAD_STORE, 1}, [OP_ATOMG] = {SIM_LOAD_STORE, 1},
    [OP_ATOMS] = {SIM_LOAD_STORE, 1}, [OP_LDGSTS] = {SIM_LOAD_STORE, 1},
    [OP_LDSM] = {SIM_LOAD_STORE, 1}, [OP_STSM] = {SIM_LOAD_STORE, 1},
    [OP_SHFL] = {SIM_LOAD_STORE, 1},
    /* clang-format on */
};

/* From sm_86 the common conversions of an integer have an instruction of their own, I2FP. */
static enum sim_work pipe_of(const struct isa_instruction *instruction, unsigned arch)
{
    bool from_word = instruction->source_type == MOD_S32 || instruction->source_type == MOD_U32;
    bool rounds_plainly = instruction->rounding == MOD_RN || instruction->rounding == MOD_RZ;
    enum sim_work pipe = costs[instruction->opcode].pipe;

    if (instruction->opcode == OP_I2F && arch >= FIRST_ARCH_WITH_I2FP &&
        instruction->type == MOD_F32 && from_word && rounds_plainly)
        return SIM_LOGIC;
    if (pipe == SIM_SPECIAL &&
        (instruction->type == MOD_F64 || instruction->source_type == MOD_F64))
        return SIM_FP64;
    return pipe;
}

/* Compilers move a constant by multiplying zeros, and widen a half by adding zero to it. */
static bool only_moves(const struct isa_instruction *instruction)
{
    const struct isa_operand *first = &instruction->operands[1];

    if (instruction->opcode == OP_HADD2 && instruction->type == MOD_F32)
        return true;
    return first->kind == ISA_REGISTER && first->number == ISA_ZERO;
}

static unsigned factor_bits(const struct isa_instruction *instruction)
{
    switch (instruction->opcode) {
    case OP_DMMA:
        return 64;
    case OP_HMMA:
    case OP_HGMMA:
        return instruction->source_type == MOD_TF32 ? 32 : 16;
    case OP_IMMA:
    case OP_IGMMA:
        return instruction->source_type == MOD_S4 || instruction->source_type == MOD_U4 ? 4 : 8;
    case OP_QMMA:
    case OP_QGMMA:
        return 8;
    case OP_BMMA:
        return 1;
    default:
        return 0;
    }
}

static struct tensor_product describe_product(const struct isa_instruction *instruction)
{
    struct tensor_product product = {
        sass_product_shape(instruction),
        factor_bits(instruction),
        .is_float = instruction->opcode != OP_BMMA && instruction->type != MOD_S32,
        .sums_in_fp32 = instruction->type == MOD_F32,
        .is_sparse = isa_has(instruction, MOD_SP),
    };

    if (instruction->columns) {
        unsigned depth = instruction->shape == MOD_K8 ? 8 : instruction->shape == MOD_K16 ? 16 : 32;

        product.shape = (struct matrix_shape){GROUP_WARP_ROWS, instruction->columns, depth};
    }
    return product;
}

void sass_count_work(const struct isa_instruction *instruction, unsigned arch, struct ir_work *work)
{
    bool is_guarded = instruction->guard.number != ISA_TRUE;

    if (instruction->uniform)
        return;
    work->of[pipe_of(instruction, arch)] += costs[instruction->opcode].passes;
    if (factor_bits(instruction))
        ir_work_add_product(work, describe_product(instruction), is_guarded);
    else if (!only_moves(instruction))
        ir_work_add_flops(work, costs[instruction->opcode].flops, is_guarded);
}
