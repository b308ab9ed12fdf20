#include "isa/encoding.h"

const char *isa_opcode_name(enum isa_opcode opcode)
{
    static const char names[][16] = {
        "unknown",
#define OPCODE(name) #name,
#include "isa/opcodes.def"
#undef OPCODE
    };

    return names[opcode];
}

const char *isa_modifier_name(enum isa_modifier modifier)
{
    static const char names[][20] = {
        "",
#define MODIFIER(name) #name,
#define SPELLED(name, text) text,
#include "isa/modifiers.def"
#undef MODIFIER
#undef SPELLED
    };

    return names[modifier];
}

const char *special_register_name(unsigned number, unsigned arch)
{
    switch (number) {
#define SPECIAL(value, name, text, since) \
    case value:                           \
        return arch >= (since) ? (text) : NULL;
#include "isa/special_registers.def"
#undef SPECIAL
    default:
        return NULL;
    }
}
