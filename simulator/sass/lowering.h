/* What the files that lower machine code share. */
#pragma once

#include "isa/isa.h"
#include "simulator/ir/expressions.h"
#include "simulator/machine_code.h"

struct sass;
typedef void sass_lowering(struct sass *sass);

#define OPCODE(opcode, lowering) sass_lowering lowering;
#include "simulator/sass/opcodes.def"
#undef OPCODE

enum register_file {
    FILE_GENERAL,
    FILE_UNIFORM, /* kept for each lane, like the general ones */
    FILE_PREDICATE,
    FILE_UNIFORM_PREDICATE,
    FILE_CONVERGENCE, /* each holds the lanes that entered a region together */
    FILE_HIDDEN,
    FILE_COUNT,
};

/* State that instructions pass on without naming a register. The last is a predicate. */
enum hidden_register { RETURN_LOW, RETURN_HIGH, BARRIER_COUNT, BARRIER_TRUTH };

struct machine_register {
    ir_value value; /* 0 until it is first used */
    /* A constant that it is known to hold, while `known_since` is the current stretch. */
    ir_value constant;
    uint32_t known_since;
};

/* A function within a section, which may be the kernel itself. */
struct subroutine {
    uint32_t offset;
    const char *name;
    uint32_t return_origin;             /* of one of its RETs */
    uint32_t return_block;              /* where its RETs go; 0 without any */
    ARRAY(struct ir_edge) return_sites; /* keyed by address */
    struct ir_register_set *touched, *spared;
    bool touches_unknown; /* it calls, or is entered in the middle */
};

struct section {
    uint32_t number;
    const struct sim_code_section *code;
    uint32_t first_origin, instruction_count;
    uint32_t *blocks; /* by instruction: the block that starts there, or 0 */
    struct subroutine *subroutines;
    uint32_t subroutine_count;
};

/* The kernel's section comes first. */
struct sections {
    const struct sim_machine_code *code;
    struct section *items;
    uint32_t count;
    struct map by_number;
};

struct sass {
    struct ir_builder builder, *ir;
    const struct sim_machine_code *code;
    const struct sim_code_kernel *kernel;
    struct sections *sections;
    bool in_clusters;

    struct machine_register registers[FILE_COUNT][ISA_ZERO];
    uint32_t stretch;                 /* of code that nothing jumps into; counts from 1 */
    const struct ir_table *tables[5]; /* by constant bank, once needed */

    /* Calls and returns through registers go by blocks that switch on `destination`. */
    ir_value destination;
    uint32_t call_origin;                 /* of one such call */
    ARRAY(struct ir_edge) entries;        /* where they may go */
    uint32_t call_block;                  /* 0 without any such call */
    ARRAY(struct ir_edge) indirect_sites; /* where those return to */
    bool may_call_driver;
    bool shares_returns; /* any RET may go to any call */

    /* The lanes that the coming collectives are among, or IR_NONE for the active ones. */
    ir_value members;
    bool members_wait;

    /* The instruction in hand. Lowering takes the modifiers that it has dealt with. */
    struct section *section;
    struct subroutine *subroutine;
    uint32_t offset;
    struct isa_instruction instruction;
    const struct isa_operand *operands;
    ir_value written[IR_MAX_RESULTS];
    unsigned written_count;
    jmp_buf refusal;
};

/* Refuses the instruction unless the condition holds. It then ends a launch that reaches it. */
static inline void require(struct sass *sass, bool condition)
{
    if (!condition)
        longjmp(sass->refusal, 1);
}

static inline bool take(struct sass *sass, enum isa_modifier modifier)
{
    return isa_take(&sass->instruction, modifier);
}

static inline uint64_t address_in_hand(const struct sass *sass)
{
    return sim_code_address(sass->section->number, sass->offset);
}

/* ---- modifiers.c ---- */

/* The IR's type for an enum isa_modifier. Refuses one that has none. */
enum ir_type sass_type(struct sass *sass, unsigned modifier);
enum ir_rounding sass_rounding(const struct sass *sass);
/* Takes .FTZ, .SAT, .RELU and their like. */
uint32_t sass_flags(struct sass *sass);
/* The comparison, as a set of enum ir_outcome. */
unsigned sass_relation(struct sass *sass);
/* Joins a truth to the predicate at a position, by the instruction's .AND, .OR or .XOR. */
ir_value sass_combine(struct sass *sass, ir_value truth, unsigned position);

/* Sets the first two operands, by the fifth. Where `second` is IR_NONE it is the opposite. */
void sass_put_comparison(struct sass *sass, ir_value truth, ir_value second);

/* ---- registers.c. Each function takes an operand by its position. ---- */

/* The position of the guard. */
#define ISA_GUARD ISA_MAX_OPERANDS

ir_value get_register(struct sass *sass, enum register_file file, unsigned number);
ir_value get_pair(struct sass *sass, enum register_file file, unsigned number);
/* Like ir_assign. Writes to RZ and PT are dropped. */
void set_register(struct sass *sass, enum register_file file, unsigned number, ir_value value);
/* The register, for ir_emit to write. */
ir_value result_register(struct sass *sass, enum register_file file, unsigned number);

/* A word of a register, an immediate or a constant, counting from 0, without its modifiers. */
ir_value get_word(struct sass *sass, unsigned position, unsigned word);
/* The same for 32 or 64 bits. */
ir_value get_bits(struct sass *sass, unsigned position, enum ir_type type);
/* The same after its selector of a byte or a half, its absolute value, sign and complement. */
ir_value get_source(struct sass *sass, unsigned position, enum ir_type type);
ir_value get_predicate(struct sass *sass, unsigned position);

/* True for RZ, PT and their uniform twins, where they stand for "none". */
bool is_unused(const struct sass *sass, unsigned position);
/* Sets a register, a pair of them or a predicate, as wide as the value. Like ir_assign. */
void put(struct sass *sass, unsigned position, ir_value value);
/* The same for two results, of which the second may be IR_NONE. */
void put_both(struct sass *sass, unsigned position, ir_value value, unsigned other_position,
              ir_value other);
/* A word of a result, for ir_emit to write. */
ir_value result_word(struct sass *sass, unsigned position, unsigned word);

/* Makes the rest of the instruction depend on a condition, beside its guard. */
void add_condition(struct sass *sass, ir_value condition);
/* The same for the predicate at a position. */
void add_predicate(struct sass *sass, unsigned position);
/* Makes all lanes run the rest of the instruction or none, by a vote on the guard. */
void make_unanimous(struct sass *sass, enum ir_vote vote);
/* Leaves the rest to one lane, for a uniform instruction whose effect must come once. */
void run_in_one_lane(struct sass *sass);

/* ---- memory.c ---- */

/* An address operand without its offset: 32 bits in shared and local memory, and else 64. */
ir_value get_base(struct sass *sass, unsigned position, enum ir_space space);
/* The same for an address that may lie in another block's shared memory, whole. */
ir_value get_cluster_address(struct sass *sass, unsigned position);
enum ir_atomic sass_atomic_operation(struct sass *sass);

/* ---- cluster.c ---- */

ir_value cluster_rank(struct sass *sass);
/* From a shared address of machine code: to 32 bits that ignore its rank, or 64 that follow it. */
ir_value own_shared_address(struct sass *sass, ir_value address);
ir_value cluster_address(struct sass *sass, ir_value address);

/* ---- mbarrier.c ---- */

/* Makes arrivals, and adds to the bytes that it awaits. Gives its former state. */
ir_value update_mbarrier(struct sass *sass, ir_value address, ir_value arrivals, ir_value bytes);

/* ---- constants.c ---- */

/* A word of a constant operand, from `byte` bytes past its address. */
ir_value read_constant(struct sass *sass, const struct isa_operand *operand, unsigned byte);
/* The relocation of the instruction in hand, or NULL. */
const struct sim_relocation *instruction_relocation(const struct sass *sass);
/* The low or the high word of the address that a relocation gives. */
ir_value relocated_word(struct sass *sass, const struct sim_relocation *relocation, bool is_high);
/* A value that the simulator does not know. `what` must last as long as the kernel. */
ir_value unknown_word(struct sass *sass, const char *what);

/* ---- flow.c ---- */

/* Gives a block to each place that the code can jump or return to. */
void find_blocks(struct sass *sass);
/* The block at a code address. Refuses the instruction where there is none. */
uint32_t block_at_address(struct sass *sass, uint64_t address);
/* The address that an ISA_TARGET names. */
uint64_t target_address(const struct sass *sass, unsigned position);
/* NULL outside the kernel's sections. */
struct subroutine *subroutine_at(const struct sections *sections, uint64_t address);
struct section *section_at(const struct sections *sections, uint64_t address);
struct subroutine *section_subroutine(const struct section *section, uint32_t offset);
/* Ends the block with a switch on a code address. Sorts the edges, and drops repeats. */
void switch_on_address(struct sass *sass, ir_value address, const struct ir_edge *edges,
                       size_t count);

/* ---- matrix.c ---- */

/* Of a warp's product; zeros for any other instruction. */
struct matrix_shape sass_product_shape(const struct isa_instruction *instruction);

/* ---- work.c ---- */

/* Adds all but the instruction's issue slot. Call it before lowering takes any modifier. */
void sass_count_work(const struct isa_instruction *instruction, unsigned arch,
                     struct ir_work *work);

/* ---- calls.c ---- */

/* Adds the blocks that returns and indirect calls go by. Call after the last instruction. */
void finish_calls(struct sass *sass);
