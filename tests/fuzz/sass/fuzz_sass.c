#include "tests/fuzz/sass/fuzz_sass.h"

#include <stdlib.h>
#include <string.h>

#include "isa/isa.h"
#include "simulator/machine_code.h"
#include "tests/fuzz/launch.h"

#define MEANINGFUL_BITS 105 /* the rest are for scheduling */
#define PARAMETER_BYTES 64

struct description {
    struct sim_machine_code code;
    struct sim_code_section section;
};

static const struct sim_code_section *read_section(const struct sim_machine_code *code,
                                                   uint32_t section, struct error *err)
{
    (void)section, (void)err;
    return &((const struct description *)code)->section;
}

static const struct sim_location *locate(const struct sim_machine_code *code, uint32_t section,
                                         uint32_t offset)
{
    (void)code, (void)section, (void)offset;
    return NULL;
}

static uint32_t parameter_start(unsigned arch)
{
    if (arch < 90)
        return 0x160;
    return arch < 100 ? 0x210 : 0x380;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const externals[] = {"vprintf", "__assertfail", "malloc", "free", "other"};
    static const struct sim_code_variable constants = {{"constants", 256, 16, .constant = true}};
    static const uint8_t addresses[48];
    static const struct sim_relocation pointers[] = {{.offset = 0, SIM_NO_VARIABLE, 16},
                                                     {.offset = 8, SIM_NO_VARIABLE, 32},
                                                     {.offset = 16, SIM_NO_VARIABLE, 48},
                                                     {.offset = 24, 0}};
    uint32_t bytes = size ? (size - 1) / ISA_INSTRUCTION_BYTES * ISA_INSTRUCTION_BYTES : 0;
    unsigned arch = size ? data[size - 1] : 0;
    const uint32_t places[] = {bytes / 64 * ISA_INSTRUCTION_BYTES,
                               bytes / 32 * ISA_INSTRUCTION_BYTES};
    const struct sim_code_function callee = {"callee", places[1]};
    const struct sim_indirect_branch branch = {places[0], places, COUNT_OF(places)};
    const struct sim_code_kernel kernel = {
        {"k", .parameter_bytes = PARAMETER_BYTES, .shared_bytes = 2048, .local_bytes = 64},
        .parameter_start = parameter_start(arch)};
    const struct description description = {
        {.arch = arch,
         .kernels = &kernel,
         .kernel_count = 1,
         .variables = &constants,
         .variable_count = 1,
         .externals = externals,
         .external_count = COUNT_OF(externals),
         .bank4 = {addresses, sizeof addresses, pointers, COUNT_OF(pointers)},
         .section_count = 1,
         .section = read_section,
         .locate = locate},
        {{data, bytes}, {(const uint8_t *)places, sizeof places}, &callee, 1, &branch, 1}};
    struct sim_module *module = sim_module_load_machine_code(&description.code, NULL);
    char text[ISA_TEXT_BYTES];

    for (uint32_t offset = 0; offset < bytes; offset += ISA_INSTRUCTION_BYTES)
        isa_print(arch, data + offset, offset, text);
    fuzz_launch(module);
    sim_module_free(module);
    return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed)
{
    size_t count = size / ISA_INSTRUCTION_BYTES;

    (void)max_size;
    for (int changes = 1 + rand_r(&seed) % 4; count && changes > 0; changes--) {
        uint8_t *instruction = data + rand_r(&seed) % count * ISA_INSTRUCTION_BYTES;
        unsigned bit = rand_r(&seed) % MEANINGFUL_BITS, kind = rand_r(&seed) % 8;

        if (kind < 3)
            instruction[bit / 8] ^= 1U << bit % 8;
        else if (kind < 5)
            instruction[bit / 8] = rand_r(&seed) % 4 ? rand_r(&seed) : UINT8_MAX;
        else /* Early instructions are the likeliest to run. */
            memmove(kind == 7 ? data + rand_r(&seed) % MIN(count, 8) * ISA_INSTRUCTION_BYTES
                              : instruction,
                    data + rand_r(&seed) % count * ISA_INSTRUCTION_BYTES, ISA_INSTRUCTION_BYTES);
    }
    return size;
}
