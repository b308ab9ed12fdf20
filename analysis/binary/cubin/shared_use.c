#include "analysis/binary/cubin/internal.h"
#include "isa/isa.h"

static void add_use(struct shared_use *use, struct bytes code, unsigned arch)
{
    for (size_t at = 0; at + ISA_INSTRUCTION_BYTES <= code.size; at += ISA_INSTRUCTION_BYTES) {
        enum isa_opcode opcode = isa_peek(arch, code.data + at);

        /* ATOM takes a generic address, which may lie in shared memory. */
        use->atomics |= opcode == OP_ATOMS || opcode == OP_ATOM || opcode == OP_REDAS;
        use->async_copies |= opcode == OP_LDGSTS;
    }
}

struct shared_use cubin_kernel_shared_use(struct cubin *cubin, size_t kernel)
{
    unsigned arch = cubin->arch.number;
    struct shared_use use = {0};

    if (arch < ISA_FIRST_ARCH || arch > ISA_LAST_ARCH ||
        !cubin_reach(cubin, cubin_kernel(cubin, kernel)->unit))
        return (struct shared_use){true, true};
    array_each (unit, &cubin->reached)
        add_use(&use, cubin->units.items[*unit].text->content, arch);
    return use;
}
