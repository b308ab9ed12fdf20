/*
 * Blackwell's tensor memory, which the simulator lacks. A launch that wants results ends at its
 * first use. One that wants only addresses goes on: barriers are told what they wait for, and
 * tensor memory reads as zeros. The decoder knows only these instructions' outlines.
 */
#include "simulator/sass/lowering.h"

#define RESPONSE_WORDS 4

static void stop_unless_counting(struct sass *sass)
{
    const char *missing = arena_printf(sass->ir->arena, "tensor memory (tcgen05), used by %s",
                                       isa_opcode_name(sass->instruction.opcode));

    ir_emit(sass->ir, IR_FORM(IR_UNSUPPORTED, .missing = missing), IR_NO_VALUES, IR_NO_VALUES);
}

static void read_shared_memory(struct sass *sass)
{
    ir_emit(sass->ir, IR_FORM(IR_TENSOR_MEMORY), IR_NO_VALUES, IR_NO_VALUES);
}

static void load(struct sass *sass)
{
    enum { DATA, LAYOUT, HALVED, REPEATS };
    static const unsigned words_in_layout[] = {2, 4, 1, 1};
    const struct isa_operand *operands = sass->operands;
    unsigned words = operands[HALVED].value ? 1 : words_in_layout[operands[LAYOUT].value];
    unsigned count = words << operands[REPEATS].value;
    ir_value results[IR_MAX_RESULTS];

    require(sass, count <= IR_MAX_RESULTS);
    for (unsigned i = 0; i < count; i++)
        results[i] = result_register(sass, FILE_GENERAL, operands[DATA].value + i);
    ir_emit(sass->ir, IR_FORM(IR_TENSOR_MEMORY), (struct ir_values){results, count}, IR_NO_VALUES);
}

/* It always finds room, from column 0. */
static void allocate(struct sass *sass)
{
    put(sass, 0, ir_truth(sass->ir, true));
    put(sass, 1, ir_u32(sass->ir, 0));
}

/* What is sent to one block, at its addresses. */
typedef void delivery(struct sass *sass, const ir_value *addresses);

static void deliver_arrival(struct sass *sass, const ir_value *addresses)
{
    update_mbarrier(sass, addresses[0], ir_u32(sass->ir, 1), ir_u32(sass->ir, 0));
}

/* Zeros say that no cluster was left to take over, so each does its own work. */
static void deliver_refusal(struct sass *sass, const ir_value *addresses)
{
    struct ir_builder *ir = sass->ir;
    ir_value zero = ir_u32(ir, 0);

    ir_emit(ir,
            IR_FORM(IR_STORE, .flags = IR_UNCOUNTED,
                    .access = {0, IR_SHARED, .element_bytes = WORD_BYTES, RESPONSE_WORDS}),
            IR_NO_VALUES, IR_VALUES(addresses[0], zero, zero, zero, zero));
    update_mbarrier(sass, addresses[1], zero, ir_u32(ir, -RESPONSE_WORDS * WORD_BYTES));
}

/* `rank` is IR_NONE for the block that the first operand's addresses lie in. */
static void deliver_to(struct sass *sass, delivery *deliver, ir_value rank)
{
    struct ir_builder *ir = sass->ir;
    ir_value addresses[2];

    for (unsigned i = 0; i < COUNT_OF(addresses); i++) {
        ir_value address = get_register(sass, FILE_UNIFORM, sass->operands[0].number + i);

        if (rank != IR_NONE)
            address = ir_permute(ir, IR_BY_SELECTORS, address, rank, ir_u32(ir, 0x4210));
        addresses[i] = cluster_address(sass, address);
    }
    deliver(sass, addresses);
}

/* `receivers` has a bit for each block. */
static void send(struct sass *sass, delivery *deliver, ir_value receivers)
{
    struct ir_builder *ir = sass->ir;

    run_in_one_lane(sass);
    if (!take(sass, MOD_MULTICAST)) {
        deliver_to(sass, deliver, IR_NONE);
        return;
    }

    ir_value sender = ir->guard;

    for (unsigned rank = 0; rank < MAX_CLUSTER_BLOCKS; rank++) {
        ir_value bit = ir_binary(ir, IR_AND, IR_U32, receivers, ir_u32(ir, 1U << rank));

        ir->guard = sender;
        add_condition(sass, ir_compare(ir, IR_IS_GREATER, IR_U32, 0, bit, ir_u32(ir, 0)));
        deliver_to(sass, deliver, ir_u32(ir, rank));
    }
}

void sass_use_tensor_memory(struct sass *sass)
{
    stop_unless_counting(sass);
    switch (sass->instruction.opcode) {
    case OP_LDTM:
        load(sass);
        break;
    case OP_UTCATOMSWS:
        allocate(sass);
        break;
    case OP_UTCBAR:
        send(sass, deliver_arrival, get_word(sass, 1, 0));
        break;
    case OP_UTCMMA:
    case OP_UTCCP:
        read_shared_memory(sass);
        break;
    default:
        break;
    }
}

/* This needs no tensor memory, but kernels that use that mostly take their tiles so. */
void sass_ask_for_work(struct sass *sass)
{
    struct ir_builder *ir = sass->ir;
    ir_value blocks = ir_launch_value(ir, IR_WIDTH_32, IR_CLUSTER_BLOCKS);

    send(sass, deliver_refusal, ir_bit_mask(ir, ir_u32(ir, 0), blocks));
}
