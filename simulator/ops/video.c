/* The video instructions, which work on bytes and half-words: vadd, vabsdiff4, vset2 and so on. */
#include "simulator/ops/lanewise.h"

static int64_t operate(const struct ir_video *form, int64_t a, int64_t b)
{
    unsigned shift = form->wraps ? (uint64_t)b % 32 : MIN((uint64_t)b, 32);

    switch (form->operation) {
    case IR_VIDEO_ADD:
        return a + b;
    case IR_VIDEO_SUBTRACT:
        return a - b;
    case IR_VIDEO_AVERAGE:
        return (a + b + (a + b >= 0)) >> 1;
    case IR_VIDEO_DIFFERENCE:
        return a < b ? b - a : a - b;
    case IR_VIDEO_MINIMUM:
        return MIN(a, b);
    case IR_VIDEO_MAXIMUM:
        return MAX(a, b);
    case IR_VIDEO_LEFT:
        return sign_extend((uint64_t)a << shift, 34); /* the width of the hardware's result */
    case IR_VIDEO_RIGHT:
        return a >> shift;
    default:
        return (form->relation & IR_IS_LESS << (COMPARE(a, b) + 1)) != 0;
    }
}

static int64_t part_of(const struct ir_selection *selection, uint64_t bits, unsigned index)
{
    return extend(bits >> selection->bits * selection->parts[index], selection->bits,
                  selection->is_signed);
}

static int64_t fit(const struct ir_video *form, int64_t value)
{
    return form->saturates ? (int64_t)saturate(value, form->result.bits, form->result.is_signed)
                           : value;
}

static uint64_t merge(const struct ir_selection *result, unsigned part, uint64_t into,
                      uint64_t value)
{
    unsigned shift = result->bits * part;
    uint64_t field = low_bits(UINT64_MAX, result->bits) << shift;

    return (into & ~field) | (value << shift & field);
}

static uint64_t compute_scalar(const struct ir_video *form, const struct lane *lane)
{
    int64_t value =
        fit(form, operate(form, part_of(&form->a, lane->a, 0), part_of(&form->b, lane->b, 0)));
    int64_t c = extend(lane->c, 32, form->result.is_signed);

    switch (form->then) {
    case IR_THEN_ADD:
        return value + c;
    case IR_THEN_MINIMUM:
        return MIN(value, c);
    case IR_THEN_MAXIMUM:
        return MAX(value, c);
    default:
        return merge(&form->result, form->result.parts[0], c, value);
    }
}

static uint64_t compute_product(const struct ir_video *form, const struct lane *lane)
{
    bool negative = form->a.negated != form->b.negated;
    bool is_signed = form->a.is_signed || form->b.is_signed || negative || form->c.negated;
    /* In a signed product, ptxas takes even an unsigned word for a signed one. */
    __int128 product = (__int128)extend(part_of(&form->a, lane->a, 0), 32, is_signed) *
                       extend(part_of(&form->b, lane->b, 0), 32, is_signed);
    int64_t c = extend(lane->c, 32, is_signed);
    __int128 total = (negative ? -product : product) + (form->c.negated ? -c : c) + form->plus_one;

    total >>= form->scale_bits;
    return form->saturates ? saturate(total, 32, is_signed) : (uint64_t)total;
}

/* The sources choose among the parts of both registers; the result's parts are a mask. */
static uint64_t compute_parallel(const struct ir_video *form, const struct lane *lane)
{
    uint64_t both = lane->b << 32 | lane->a, result = lane->c;

    for (unsigned i = 0; i < form->result.count; i++) {
        unsigned part = form->result.parts[i];
        int64_t value =
            fit(form, operate(form, part_of(&form->a, both, part), part_of(&form->b, both, part)));

        result =
            form->then == IR_THEN_ADD ? result + value : merge(&form->result, part, result, value);
    }
    return result;
}

uint64_t compute_video(const struct ir_instruction *instruction, const struct lane *lane)
{
    const struct ir_video *form = instruction->video;

    if (form->is_parallel)
        return compute_parallel(form, lane);
    return (form->operation == IR_VIDEO_MULTIPLY ? compute_product : compute_scalar)(form, lane);
}
