/*
 * isa-survey SEED SLOTS ARCHS PATH...: reads the cubins for ARCHS ("80,90") in the files, and
 * prints
 *
 *     kernel ARCH BLOCKER   for each kernel, with "-" if nothing blocks it
 *     sample ARCH HEX       for up to SLOTS instructions of each code, chosen by the seed
 */
#include <stdio.h>
#include <stdlib.h>

#include "analysis/binary/scan.h"
#include "base/hash.h"
#include "injection/bridge/machine_code.h"
#include "isa/isa.h"

struct slot {
    uint64_t rank; /* the highest stays, whatever the order of the files */
    uint8_t code[ISA_INSTRUCTION_BYTES];
};

struct survey {
    uint64_t seed;
    size_t slots_per_code;
    struct slot *slots[ISA_LAST_ARCH + 1]; /* NULL for an architecture that is not wanted */
    struct unpacker unpacker;
    bool failed;
};

static void sample(struct survey *survey, unsigned arch, struct bytes code)
{
    for (size_t at = 0; at + ISA_INSTRUCTION_BYTES <= code.size; at += ISA_INSTRUCTION_BYTES) {
        const uint8_t *bytes = code.data + at;
        /* The modifiers choose the slot, so that rare ones are not crowded out. */
        uint64_t place = hash_bytes(bytes + 9, 3) % survey->slots_per_code;
        uint64_t rank = (hash_bytes(bytes, ISA_INSTRUCTION_BYTES) ^ survey->seed) | 1;
        struct slot *slot = &survey->slots[arch][isa_code(bytes) * survey->slots_per_code + place];
        struct isa_instruction decoded;

        /* An instruction that the decoder refuses must show in the sample, however rare it is. */
        if (!isa_decode(arch, bytes, &decoded))
            rank = UINT64_MAX;
        if (rank > slot->rank) {
            slot->rank = rank;
            memcpy(slot->code, bytes, ISA_INSTRUCTION_BYTES);
        }
    }
}

static void print_blockers(struct sim_module *module, unsigned arch)
{
    for (size_t i = 0; i < sim_module_kernel_count(module); i++) {
        struct error why;
        bool can_run = sim_kernel_can_run(sim_module_kernel(module, i), false, &why);

        printf("kernel %u %s\n", arch, can_run ? "-" : strrchr(why.message, ' ') + 1);
    }
}

static bool survey_cubin(void *context, const struct scan_place *place,
                         const struct image_entry *entry, struct cubin *cubin, struct error *err)
{
    (void)place, (void)cubin;
    struct survey *survey = context;
    struct bytes bytes;

    if (!image_unpack(entry, &survey->unpacker, &bytes, err))
        return false;

    struct sim_machine_code *code = machine_code_open(bytes.data, bytes.size, err);
    struct sim_module *module = code ? sim_module_load_machine_code(code, err) : NULL;

    if (module)
        print_blockers(module, entry->arch.number);
    for (uint32_t i = 0; module && i < code->section_count; i++) {
        const struct sim_code_section *section = code->section(code, i, NULL);

        if (section)
            sample(survey, entry->arch.number,
                   (struct bytes){section->code.bytes, section->code.size});
    }
    sim_module_free(module);
    machine_code_close(code);
    return module;
}

static bool is_wanted(void *context, const struct scan_place *place,
                      const struct image_entry *entry)
{
    (void)place;
    const struct survey *survey = context;

    return entry->kind == ENTRY_CUBIN && entry->arch.number <= ISA_LAST_ARCH &&
           survey->slots[entry->arch.number];
}

static void report_problem(void *context, const struct scan_place *place, const char *message)
{
    struct survey *survey = context;

    fprintf(stderr, "%s: %s\n", place->path, message);
    survey->failed = true;
}

static void print_samples(const struct survey *survey, unsigned arch)
{
    for (size_t i = 0; i < ISA_CODE_COUNT * survey->slots_per_code; i++) {
        const struct slot *slot = &survey->slots[arch][i];

        if (!slot->rank)
            continue;
        printf("sample %u ", arch);
        for (size_t byte = 0; byte < ISA_INSTRUCTION_BYTES; byte++)
            printf("%02x", slot->code[byte]);
        putchar('\n');
    }
}

int main(int argc, char **argv)
{
    static struct survey survey;
    struct scan_visitor visitor = {&survey, 1, is_wanted, survey_cubin, .problem = report_problem};
    struct error err;

    if (argc < 5 || !(survey.slots_per_code = strtoul(argv[2], NULL, 10))) {
        fputs("usage: isa-survey SEED SLOTS ARCHS PATH...\n", stderr);
        return 2;
    }
    survey.seed = hash_bytes(argv[1], strlen(argv[1]));
    for (char *name = strtok(argv[3], ","); name; name = strtok(NULL, ",")) {
        unsigned long arch = strtoul(name, NULL, 10);

        if (arch > ISA_LAST_ARCH ||
            !(survey.slots[arch] =
                  calloc(ISA_CODE_COUNT * survey.slots_per_code, sizeof(struct slot)))) {
            fprintf(stderr, "cannot survey sm_%s\n", name);
            return 2;
        }
    }
    if (!scan_paths((const char *const *)argv + 4, argc - 4, &visitor, &err)) {
        fprintf(stderr, "%s\n", err.message);
        return 1;
    }
    for (unsigned arch = 0; arch <= ISA_LAST_ARCH; arch++)
        if (survey.slots[arch])
            print_samples(&survey, arch);
    return survey.failed;
}
