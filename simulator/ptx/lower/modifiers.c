/* The modifiers that many instructions share. */
#include "simulator/ptx/lower/lowering.h"

static bool is_structural(const struct ptx_mnemonic *mnemonic, const char *modifier)
{
    for (unsigned i = 0; i < mnemonic->type_count; i++)
        if (strcmp(modifier, ir_types[mnemonic->types[i]].name) == 0)
            return true;
    /* Without clusters, a block is its own. */
    return ptx_word_among(modifier, "global shared shared::cta shared::cluster");
}

bool modifiers_among(const struct lowering *lowering, const char *allowed)
{
    const struct ptx_mnemonic *mnemonic = lowering->instruction->mnemonic;

    for (unsigned i = 0; i < mnemonic->modifier_count; i++)
        if (!is_structural(mnemonic, mnemonic->modifiers[i]) &&
            !ptx_word_among(mnemonic->modifiers[i], allowed))
            return false;
    return true;
}

enum ir_rounding rounding_of(const struct lowering *lowering)
{
    int to_format = choice(lowering, "rn", "rz", "rm", "rp", "rna");
    int to_whole = choice(lowering, "rni", "rzi", "rmi", "rpi");

    return MAX(MAX(to_format, to_whole), 0);
}

uint32_t arithmetic_flags(const struct lowering *lowering)
{
    static const struct {
        const char *modifier;
        enum ir_flag flag;
    } flags[] = {{"ftz", IR_FLUSH},        {"sat", IR_SATURATE}, {"relu", IR_RELU},
                 {"satfinite", IR_FINITE}, {"NaN", IR_KEEP_NAN}, {"xorsign", IR_XOR_SIGNS}};
    const struct ptx_mnemonic *mnemonic = lowering->instruction->mnemonic;
    uint32_t found = 0;

    for (size_t i = 0; mnemonic->modifier_count > mnemonic->type_count && i < COUNT_OF(flags); i++)
        if (has(lowering, flags[i].modifier))
            found |= flags[i].flag;
    return found;
}

unsigned relation_of(struct lowering *lowering)
{
    enum { LT = IR_IS_LESS, EQ = IR_IS_EQUAL, GT = IR_IS_GREATER, NAN_ = IR_IS_UNORDERED };
    static const struct {
        const char *name;
        unsigned outcomes;
    } relations[] = {
        {"eq", EQ},
        {"ne", LT | GT},
        {"lt", LT},
        {"le", LT | EQ},
        {"gt", GT},
        {"ge", GT | EQ},
        {"lo", LT},
        {"ls", LT | EQ},
        {"hi", GT},
        {"hs", GT | EQ},
        {"equ", NAN_ | EQ},
        {"neu", NAN_ | LT | GT},
        {"ltu", NAN_ | LT},
        {"leu", NAN_ | LT | EQ},
        {"gtu", NAN_ | GT},
        {"nan", NAN_},
        {"geu", NAN_ | GT | EQ},
        {"num", LT | EQ | GT},
    };
    size_t found = 0;

    while (!has(lowering, relations[found].name))
        expect(lowering, ++found < COUNT_OF(relations));
    return relations[found].outcomes;
}
