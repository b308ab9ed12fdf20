/* isa-print ARCH < CODE: a line for each instruction, with its text or "refused OPCODE". */
#include <stdio.h>
#include <stdlib.h>

#include "isa/isa.h"

int main(int argc, char **argv)
{
    uint8_t code[ISA_INSTRUCTION_BYTES];
    char text[ISA_TEXT_BYTES];

    if (argc != 2) {
        fputs("usage: isa-print ARCH < CODE\n", stderr);
        return 2;
    }

    unsigned arch = strtoul(argv[1], NULL, 10);

    for (uint64_t address = 0; fread(code, sizeof code, 1, stdin); address += sizeof code) {
        if (isa_print(arch, code, address, text))
            puts(text);
        else
            printf("refused %s\n", isa_opcode_name(isa_peek(arch, code)));
    }
    return 0;
}
