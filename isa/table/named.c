/* Instructions that are known by name alone, so that a refusal can say what it refuses. */
#include "isa/table/notation.h"

#define EVERY_FORM 0xfe
#define TENSOR_MEMORY .since = 100, .until = 110, .uniform = true
/* Enough of an instruction to keep a kernel's control flow going. It still counts as refused. */
#define OUTLINE(...) FIELDS(__VA_ARGS__, REFUSE)

const struct encoding isa_named_encodings[] = {
    {OP_TEX, 0x160, EVERY_FORM},
    {OP_TEX, 0x161, EVERY_FORM},
    {OP_TLD4, 0x163, EVERY_FORM},
    {OP_TLD4, 0x164, EVERY_FORM},
    {OP_TLD, 0x166, EVERY_FORM},
    {OP_TLD, 0x167, EVERY_FORM},
    {OP_TMML, 0x169, EVERY_FORM},
    {OP_TMML, 0x16a, EVERY_FORM},
    {OP_TXD, 0x16c, EVERY_FORM},
    {OP_TXD, 0x16d, EVERY_FORM},
    {OP_TXQ, 0x16f, EVERY_FORM},
    {OP_TXQ, 0x170, EVERY_FORM},
    {OP_SUATOM, 0x193, EVERY_FORM},
    {OP_SUATOM, 0x194, EVERY_FORM},
    {OP_SUATOM, 0x195, EVERY_FORM},
    {OP_SUATOM, 0x196, EVERY_FORM},
    {OP_SULD, 0x197, EVERY_FORM},
    {OP_SULD, 0x198, EVERY_FORM},
    {OP_SULD, 0x199, EVERY_FORM},
    {OP_SULD, 0x19a, EVERY_FORM},
    {OP_SUST, 0x19b, EVERY_FORM},
    {OP_SUST, 0x19c, EVERY_FORM},
    {OP_SUST, 0x19d, EVERY_FORM},
    {OP_SUST, 0x19e, EVERY_FORM},
    {OP_SURED, 0x19f, EVERY_FORM},
    {OP_SURED, 0x1a0, EVERY_FORM},

    {OP_LDGMC, 0x9a4, .since = 90},
    {OP_LDGMC, 0x9a5, .since = 90},
    {OP_BGMMA, 0x1f2, EVERY_FORM, .since = 90, .until = 90},

    {OP_UVIRTCOUNT, 0x84c, .since = 100, .uniform = true},
    {OP_UGETNEXTWORKID, 0x3ca, .since = 100, .uniform = true,
     OUTLINE(REGISTER(24), FLAG(72, MULTICAST))},
    {OP_UTCATOMSWS, 0x5e3, TENSOR_MEMORY, OUTLINE(P_OUT, DESTINATION)},
    {OP_UTCATOMSWS, 0x9e3, TENSOR_MEMORY, OUTLINE(ABSENT, DESTINATION)},
    {OP_UTCSHIFT, 0x1e6, EVERY_FORM, TENSOR_MEMORY},
    {OP_UTCCP, 0x1e7, EVERY_FORM, TENSOR_MEMORY},
    {OP_UTCBAR, 0x3e9, TENSOR_MEMORY, OUTLINE(REGISTER(24), REGISTER(64), FLAG(75, MULTICAST))},
    {OP_UTCMMA, 0x1ea, EVERY_FORM, TENSOR_MEMORY},
    {OP_STTM, 0x1ed, EVERY_FORM, TENSOR_MEMORY},
    {OP_LDTM, 0x9ee, TENSOR_MEMORY,
     OUTLINE(IMMEDIATE(16, 8, PLAIN), IMMEDIATE(81, 2, PLAIN), IMMEDIATE(87, 1, PLAIN),
             IMMEDIATE(83, 3, PLAIN))},
    {OP_UNKNOWN},
};
