/* Moves, and conversions between types and between spaces. */
#include "simulator/ptx/lower/lowering.h"

/* ---- mov ---- */

/* Joins `count` elements into a value of `bits`. */
static ir_value pack(struct lowering *lowering, const struct ptx_operand *elements, unsigned count,
                     unsigned bits)
{
    struct ir_builder *ir = lowering->ir;

    if (count == 1)
        return read_value(lowering, elements, ir_integer_type(bits, false));

    ir_value low = pack(lowering, elements, count / 2, bits / 2);
    ir_value high = pack(lowering, elements + count / 2, count / 2, bits / 2);

    if (bits == 16)
        return ir_permute(ir, IR_BY_SELECTORS, low, high, ir_u32(ir, 0x40));
    return (bits == 64 ? ir_pack_words : ir_pack_halves)(ir, low, high);
}

static ir_value part_of(struct ir_builder *ir, ir_value whole, unsigned first_bit)
{
    if (ir_width_of(ir, whole) == IR_WIDTH_64)
        whole = (first_bit < 32 ? ir_low_word : ir_high_word)(ir, whole);
    return ir_shift_right(ir, whole, first_bit % 32);
}

static void unpack(struct lowering *lowering, const struct ptx_operand *elements, unsigned count,
                   unsigned bits, ir_value whole)
{
    struct ir_builder *ir = lowering->ir;
    enum ir_type type = ir_integer_type(bits / count, false);

    whole = ir_snapshot(ir, whole);
    for (unsigned i = 0; i < count; i++)
        write_operand(lowering, &elements[i], type,
                      ir_snapshot(ir, count == 1 ? whole : part_of(ir, whole, i * bits / count)));
}

static bool can_split(const struct ptx_operand *operand, unsigned bits)
{
    return operand->kind == PTX_OPERAND_VECTOR && (operand->count == 2 || operand->count == 4) &&
           bits / operand->count >= 8;
}

static void move_128_bits(struct lowering *lowering, const struct ptx_operand *to,
                          const struct ptx_operand *from)
{
    for (unsigned half = 0; half < 2; half++) {
        ir_value value =
            can_split(from, 128)
                ? pack(lowering, from->elements + half * from->count / 2, from->count / 2, 64)
                : register_half(lowering, from, half);

        if (can_split(to, 128))
            unpack(lowering, to->elements + half * to->count / 2, to->count / 2, 64, value);
        else
            ir_assign(lowering->ir, register_half(lowering, to, half), value);
    }
}

/* Every source is copied before any destination is written, as the two may overlap. */
static void move_vector(struct lowering *lowering, unsigned count)
{
    const struct ptx_operand *to = elements_of(lowering, &lowering->operands[0], count);
    struct operand_list copies = {0};

    expect(lowering, lowering->type != IR_PRED);
    add_sources(lowering, &copies, &lowering->operands[1], lowering->type, count);
    for (unsigned i = 0; i < count; i++)
        copies.items[i] = ir_snapshot(lowering->ir, copies.items[i]);
    for (unsigned i = 0; i < count; i++)
        write_operand(lowering, &to[i], lowering->type, copies.items[i]);
}

void lower_move(struct lowering *lowering)
{
    enum ir_type type = lowering->type;
    unsigned bits = ir_types[type].bits, vector = lowering->instruction->mnemonic->vector;

    expect_operands(lowering, 2);
    expect(lowering, ir_types[type].class != IR_OPAQUE);

    const struct ptx_operand *to = &lowering->operands[0], *from = &lowering->operands[1];

    if (vector > 1)
        move_vector(lowering, vector);
    else if (type == IR_B128)
        move_128_bits(lowering, to, from);
    else if (can_split(to, bits))
        unpack(lowering, to->elements, to->count, bits, read_value(lowering, from, type));
    else if (can_split(from, bits))
        write_result(lowering, type, pack(lowering, from->elements, from->count, bits));
    else
        write_operand(lowering, elements_of(lowering, to, 1), type,
                      read_value(lowering, elements_of(lowering, from, 1), type));
}

/* ---- cvt ---- */

static void lower_packing(struct lowering *lowering)
{
    bool has_rest = lowering->instruction->mnemonic->type_count == 3;
    ir_value upper = read_source(lowering, 1, IR_S32), lower = read_source(lowering, 2, IR_S32);
    ir_value rest = has_rest ? read_source(lowering, 3, IR_U32) : ir_u32(lowering->ir, 0);

    expect_operands(lowering, has_rest ? 4 : 3);
    write_result(lowering, IR_U32,
                 ir_compute(lowering->ir, IR_FORM(IR_PACK_INTEGERS, lowering->type),
                            IR_VALUES(upper, lower, rest)));
}

void lower_conversion(struct lowering *lowering)
{
    enum ir_type to = lowering->type, from = lowering->instruction->mnemonic->types[1];
    bool takes_pair = ir_type_elements(to) > ir_type_elements(from);
    uint32_t flags = arithmetic_flags(lowering);

    if (has(lowering, "pack")) {
        lower_packing(lowering);
        return;
    }
    expect_operands(lowering, takes_pair ? 3 : 2);
    if (choice(lowering, "rni", "rzi", "rmi", "rpi") >= 0)
        flags |= IR_TO_WHOLE;

    const struct ir_instruction form = {takes_pair ? IR_CONVERT_PAIR : IR_CONVERT, to, from,
                                        rounding_of(lowering), flags};
    ir_value source = read_source(lowering, 1, from);

    if (takes_pair)
        source = ir_compute(lowering->ir, &form, IR_VALUES(source, read_source(lowering, 2, from)));
    else
        source = ir_convert(lowering->ir, form, source);
    write_result(lowering, to, source);
}

/* ---- Spaces ---- */

/* Global and constant addresses, and a kernel parameter's, are generic as they stand. */
void lower_address_conversion(struct lowering *lowering)
{
    static const uint64_t windows[IR_REGISTER + 1] = {
        [IR_SHARED] = SHARED_WINDOW, [IR_LOCAL] = LOCAL_WINDOW};
    enum ir_space space = lowering->instruction->mnemonic->space;

    expect_operands(lowering, 2);
    expect(lowering, ir_types[lowering->type].bits == 64 && space != IR_GENERIC);

    ir_value address = read_source(lowering, 1, lowering->type);

    write_result(lowering, lowering->type,
                 ir_binary(lowering->ir, has(lowering, "to") ? IR_SUB : IR_ADD, IR_U64, address,
                           ir_u64(lowering->ir, windows[space])));
}

void lower_space_test(struct lowering *lowering)
{
    enum ir_space space = lowering->instruction->mnemonic->space;

    expect_operands(lowering, 2);
    expect(lowering, space != IR_GENERIC);
    write_result(lowering, IR_PRED,
                 ir_compute(lowering->ir, IR_FORM(IR_LIES_IN_SPACE, .space = space),
                            IR_VALUES(read_source(lowering, 1, IR_U64))));
}
