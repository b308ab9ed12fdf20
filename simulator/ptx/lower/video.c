/* The video instructions, which work on bytes and half-words: vadd, vabsdiff4, vset2 and so on. */
#include "simulator/ptx/lower/lowering.h"

#include "base/text.h"

static const char *const operation_names[] = {
    [IR_VIDEO_ADD] = "vadd",      [IR_VIDEO_SUBTRACT] = "vsub",
    [IR_VIDEO_AVERAGE] = "vavrg", [IR_VIDEO_DIFFERENCE] = "vabsdiff",
    [IR_VIDEO_MINIMUM] = "vmin",  [IR_VIDEO_MAXIMUM] = "vmax",
    [IR_VIDEO_LEFT] = "vshl",     [IR_VIDEO_RIGHT] = "vshr",
    [IR_VIDEO_SET] = "vset",      [IR_VIDEO_MULTIPLY] = "vmad",
};

/* Reads a suffix such as .b3210, whose parts must be below `limit_bits`, and strips it off. */
static bool take_selection(struct ptx_operand *operand, unsigned ways, unsigned limit_bits,
                           struct ir_selection *selection)
{
    selection->negated = operand->negated;
    operand->negated = false;
    if (operand->kind != PTX_OPERAND_SELECTED)
        return true;

    const char *name = operand->name;
    size_t count = strlen(name + 1);
    unsigned bits = name[0] == 'b' ? 8 : name[0] == 'h' ? 16 : 0;

    if (!bits || count == 0 || count > ways || (ways > 1 && bits != selection->bits))
        return false;
    selection->bits = bits;
    selection->count = count;
    for (size_t i = 0; i < count; i++)
        if ((selection->parts[i] = name[count - i] - '0') >= limit_bits / bits)
            return false;
    operand->kind = PTX_OPERAND_REGISTER;
    return true;
}

static struct ir_selection whole(unsigned ways, unsigned first_part, enum ir_type type)
{
    return (struct ir_selection){32 / ways,
                                 ways,
                                 {first_part, first_part + 1, first_part + 2, first_part + 3},
                                 ir_type_is_signed(type)};
}

/* `ways` is the number of parts that it works on at once. */
static void describe_video(struct lowering *lowering, struct ir_video *video, unsigned ways)
{
    const enum ir_type *types = lowering->instruction->mnemonic->types;
    bool compares = video->operation == IR_VIDEO_SET;
    const enum ir_type *source_types = compares ? types : types + 1;

    video->then = IR_THEN_ADD + choice(lowering, "add", "min", "max");
    video->relation = compares ? relation_of(lowering) : 0;
    video->result = whole(ways, 0, compares ? IR_U32 : types[0]);
    video->a = whole(ways, 0, source_types[0]);
    video->b = whole(ways, ways > 1 ? ways : 0, source_types[1]);
    video->is_parallel = ways > 1;
    video->saturates = has(lowering, "sat");
    video->wraps = has(lowering, "wrap");
    video->plus_one = has(lowering, "po");
    if (has(lowering, "shr7") || has(lowering, "shr15"))
        video->scale_bits = has(lowering, "shr7") ? 7 : 15;
}

void lower_video(struct lowering *lowering)
{
    const char *name = lowering->opcode->name;
    struct ir_video *video = ir_new(lowering->ir, struct ir_video, 1);
    struct ptx_operand operands[4] = {[3] = {.kind = PTX_OPERAND_SINK}};
    unsigned count = lowering->instruction->operand_count;

    while (!string_starts(name, operation_names[video->operation]))
        video->operation++;

    char digit = name[strlen(operation_names[video->operation])];
    unsigned ways = digit ? digit - '0' : 1, source_bits = ways > 1 ? 64 : 32;

    expect(lowering,
           count == 4 || (count == 3 && ways == 1 && video->operation != IR_VIDEO_MULTIPLY));
    describe_video(lowering, video, ways);
    memcpy(operands, lowering->operands, count * sizeof *operands);
    expect(lowering, take_selection(&operands[0], ways, 32, &video->result) &&
                         take_selection(&operands[1], ways, source_bits, &video->a) &&
                         take_selection(&operands[2], ways, source_bits, &video->b) &&
                         take_selection(&operands[3], 0, 0, &video->c));

    struct operand_list sources = {0};

    for (unsigned i = 1; i < COUNT_OF(operands); i++)
        add_operand(lowering, &sources, read_value(lowering, &operands[i], IR_U32));
    write_operand(lowering, operands, IR_U32,
                  ir_compute(lowering->ir, IR_FORM(IR_VIDEO, .video = video), values_of(&sources)));
}
