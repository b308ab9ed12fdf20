/* Finds the encodings that have a given code. */
#include <assert.h>
#include <pthread.h>

#include "base/macros.h"
#include "isa/encoding.h"

#define FORM_SHIFT 9
/* The uniform datapath takes registers and immediates alone. */
#define TWIN_FORMS (1 << 1 | 1 << 2 | 1 << 4)

static struct candidate candidates[1280]; /* the first stands for none */
static uint16_t first_of_code[ISA_CODE_COUNT];
static uint16_t candidate_count = 1;

static const struct field *width_field(const struct encoding *encoding)
{
    for (const struct field *field = encoding->fields; field && field->kind; field++)
        if (field->kind == FIELD_ACCESS || field->kind == FIELD_WIDTH)
            return field;
    return NULL;
}

static void append(unsigned code, struct candidate candidate)
{
    uint16_t *link = &first_of_code[code];

    while (*link)
        link = &candidates[*link].next;
    assert(candidate_count < COUNT_OF(candidates));
    *link = candidate_count;
    candidates[candidate_count++] = candidate;
}

static void append_forms(unsigned code, unsigned forms, struct candidate candidate)
{
    if (!forms)
        append(code, candidate);
    for (unsigned form = 1; form < 8; form++)
        if (forms & 1U << form)
            append(code | form << FORM_SHIFT, candidate);
}

static void add_encoding(const struct encoding *encoding)
{
    struct candidate candidate = {
        .encoding = encoding,
        .width = width_field(encoding),
        .since = MAX(encoding->since, ISA_FIRST_ARCH),
        .until = encoding->until ? encoding->until : ISA_LAST_ARCH,
    };

    append_forms(encoding->code, encoding->forms, candidate);
    if (encoding->twin) {
        candidate.is_twin = true;
        candidate.since = MAX(candidate.since, encoding->twin_since);
        append_forms(encoding->twin, encoding->forms & TWIN_FORMS, candidate);
    }
}

static void build_index(void)
{
    static const struct encoding *const tables[] = {
        isa_integer_encodings, isa_float_encodings, isa_conversion_encodings,
        isa_memory_encodings,  isa_warp_encodings,  isa_control_encodings,
        isa_async_encodings,   isa_named_encodings,
    };

    for (size_t i = 0; i < COUNT_OF(tables); i++)
        for (const struct encoding *encoding = tables[i]; encoding->opcode; encoding++)
            add_encoding(encoding);
}

static const struct candidate *first_for_arch(unsigned arch, unsigned index)
{
    while (index && (arch < candidates[index].since || arch > candidates[index].until))
        index = candidates[index].next;
    return index ? &candidates[index] : NULL;
}

const struct candidate *candidate_first(unsigned arch, unsigned code)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, build_index);
    return first_for_arch(arch, first_of_code[code]);
}

const struct candidate *candidate_next(unsigned arch, const struct candidate *candidate)
{
    return first_for_arch(arch, candidate->next);
}
