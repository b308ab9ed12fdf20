#include "analysis/binary/cubin/lines.h"

#include "base/file.h"

#define PATH_LIMIT_BYTES 4096

enum standard_opcode {
    LINE_EXTENDED = 0,
    LINE_COPY = 1,
    LINE_ADVANCE_ADDRESS = 2,
    LINE_ADVANCE_LINE = 3,
    LINE_SET_FILE = 4,
    LINE_ADD_CONSTANT_ADDRESS = 8,
    LINE_ADD_FIXED_ADDRESS = 9,
};

enum extended_opcode { LINE_END_SEQUENCE = 1, LINE_SET_ADDRESS = 2, LINE_INLINED_CALL = 0x90 };

/* The rows of one stretch of code. */
struct sequence {
    uint32_t unit;
    uint64_t start;
    size_t first_row, row_count;
};

struct line_table {
    ARRAY(struct line_row) rows;
    ARRAY(struct sequence) sequences; /* by unit, then start */
    struct arena paths;
};

/* Past its end it yields zeros, so that loops test for the end once. */
struct reader {
    const uint8_t *at, *end;
};

/* The header of what DWARF calls a line number program. */
struct line_program {
    uint8_t address_step, line_range, opcode_base;
    int8_t line_base;
    const uint8_t *operand_counts;
    string_list directories, files;
};

struct registers {
    uint64_t address, file, caller;
    uint32_t line;
    bool placed;
    struct sequence sequence;
};

struct decoder {
    struct line_table *table;
    struct bytes section;
    const struct line_relocation *relocations;
    size_t relocation_count;
    struct line_program program;
    struct registers state;
    bool out_of_memory;
};

static bool at_end(const struct reader *reader)
{
    return reader->at == reader->end;
}

static struct reader take(struct reader *reader, uint64_t size)
{
    struct reader part = {reader->at, reader->at + MIN(size, (size_t)(reader->end - reader->at))};

    reader->at = part.end;
    return part;
}

static uint64_t take_fixed(struct reader *reader, unsigned size)
{
    uint64_t value = 0;

    for (unsigned i = 0; i < size && !at_end(reader); i++)
        value |= (uint64_t)*reader->at++ << (8 * i);
    return value;
}

/* A signed number comes back in two's complement. */
static uint64_t take_leb128(struct reader *reader, bool is_signed)
{
    uint64_t value = 0;
    unsigned shift = 0;
    uint8_t byte;

    do {
        byte = take_fixed(reader, 1);
        if (shift < 64) {
            value |= (uint64_t)(byte & 0x7f) << shift;
            shift += 7;
        }
    } while (byte & 0x80);
    if (is_signed && shift < 64 && (byte & 0x40))
        value |= UINT64_MAX << shift;
    return value;
}

/* NULL for the empty string that ends a list. */
static const char *take_string(struct reader *reader)
{
    const char *string = (const char *)reader->at;
    const uint8_t *end = memchr(reader->at, 0, reader->end - reader->at);

    reader->at = end ? end + 1 : reader->end;
    return end && *string ? string : NULL;
}

static const char *join_path(struct decoder *decoder, uint64_t directory, const char *name)
{
    const string_list *directories = &decoder->program.directories;

    if (name[0] == '/' || !directories->items || directory - 1 >= directories->count)
        return name;
    return arena_printf(&decoder->table->paths, "%.*s/%s", PATH_LIMIT_BYTES,
                        directories->items[directory - 1], name);
}

static bool read_paths(struct decoder *decoder, struct reader *header)
{
    struct line_program *program = &decoder->program;
    const char *name;

    program->directories.count = program->files.count = 0;
    while ((name = take_string(header)))
        if (!array_push(&program->directories, name))
            return false;
    while ((name = take_string(header))) {
        const char *path = join_path(decoder, take_leb128(header, false), name);

        take_leb128(header, false); /* modification time */
        take_leb128(header, false); /* size */
        if (!path || !array_push(&program->files, path))
            return false;
    }
    return true;
}

static bool read_header(struct decoder *decoder, struct reader *unit)
{
    struct line_program *program = &decoder->program;
    uint64_t version = take_fixed(unit, 2);
    struct reader header = take(unit, take_fixed(unit, 4));

    if (version < 2 || version > 4)
        return false;
    program->address_step = take_fixed(&header, 1);
    take(&header, version == 4 ? 2 : 1); /* operations per instruction; default is_stmt */
    program->line_base = (int8_t)take_fixed(&header, 1);
    program->line_range = take_fixed(&header, 1);
    program->opcode_base = take_fixed(&header, 1);
    if (!program->line_range || !program->opcode_base)
        return false;
    program->operand_counts = take(&header, program->opcode_base - 1).at;
    if (at_end(&header))
        return false;
    decoder->out_of_memory |= !read_paths(decoder, &header);
    return !decoder->out_of_memory;
}

static void start_sequence(struct decoder *decoder)
{
    decoder->state = (struct registers){
        .file = 1,
        .line = 1,
        .sequence.first_row = decoder->table->rows.count,
    };
}

/* A sequence without a relocation belongs to a function that the linker dropped. */
static void end_sequence(struct decoder *decoder)
{
    struct sequence *sequence = &decoder->state.sequence;

    if (decoder->state.placed && sequence->row_count)
        decoder->out_of_memory |= !array_push(&decoder->table->sequences, *sequence);
    else
        decoder->table->rows.count = sequence->first_row;
    start_sequence(decoder);
}

static void add_row(struct decoder *decoder)
{
    struct registers *state = &decoder->state;
    const string_list *files = &decoder->program.files;
    size_t earlier_rows = state->sequence.row_count;
    /* The caller is named by its row's number within the sequence, from 1. */
    bool has_caller = state->caller >= 1 && state->caller <= earlier_rows;
    struct line_row row = {
        .offset = state->address,
        .line = state->line,
        .file = state->file - 1 < files->count ? files->items[state->file - 1] : NULL,
        .caller_distance = has_caller ? earlier_rows + 1 - state->caller : 0,
    };

    if (array_push(&decoder->table->rows, row))
        state->sequence.row_count++;
    else
        decoder->out_of_memory = true;
}

static int compare_position(const void *key, const void *item)
{
    return COMPARE(*(const uint64_t *)key, ((const struct line_relocation *)item)->position);
}

static void set_address(struct decoder *decoder, struct reader *operands)
{
    struct registers *state = &decoder->state;
    uint64_t position = operands->at - decoder->section.data;
    const struct line_relocation *relocation =
        decoder->relocation_count
            ? bsearch(&position, decoder->relocations, decoder->relocation_count,
                      sizeof *relocation, compare_position)
            : NULL;

    if (!relocation)
        return;
    state->address = relocation->offset + take_fixed(operands, 8);
    if (!state->placed) {
        state->sequence.unit = relocation->unit;
        state->sequence.start = state->address;
    }
    state->placed = true;
}

static void run_extended(struct decoder *decoder, struct reader *code)
{
    struct reader operands = take(code, take_leb128(code, false));
    uint64_t opcode = take_fixed(&operands, 1);

    if (opcode == LINE_END_SEQUENCE)
        end_sequence(decoder);
    else if (opcode == LINE_SET_ADDRESS)
        set_address(decoder, &operands);
    else if (opcode == LINE_INLINED_CALL)
        decoder->state.caller = take_leb128(&operands, false);
}

static void run_instruction(struct decoder *decoder, struct reader *code)
{
    const struct line_program *program = &decoder->program;
    struct registers *state = &decoder->state;
    unsigned opcode = take_fixed(code, 1);

    if (opcode >= program->opcode_base) {
        opcode -= program->opcode_base;
        state->address += opcode / program->line_range * program->address_step;
        state->line += program->line_base + opcode % program->line_range;
        add_row(decoder);
        return;
    }
    switch (opcode) {
    case LINE_EXTENDED:
        run_extended(decoder, code);
        break;
    case LINE_COPY:
        add_row(decoder);
        break;
    case LINE_ADVANCE_ADDRESS:
        state->address += take_leb128(code, false) * program->address_step;
        break;
    case LINE_ADVANCE_LINE:
        state->line += take_leb128(code, true);
        break;
    case LINE_SET_FILE:
        state->file = take_leb128(code, false);
        break;
    case LINE_ADD_CONSTANT_ADDRESS:
        state->address +=
            (255U - program->opcode_base) / program->line_range * program->address_step;
        break;
    case LINE_ADD_FIXED_ADDRESS:
        state->address += take_fixed(code, 2);
        break;
    default:
        for (unsigned i = 0; i < program->operand_counts[opcode - 1]; i++)
            take_leb128(code, false);
    }
}

static int compare_sequences(const void *left, const void *right)
{
    const struct sequence *a = left;
    const struct sequence *b = right;

    if (a->unit != b->unit)
        return COMPARE(a->unit, b->unit);
    return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(a->first_row, b->first_row);
}

/* The linker leaves one line program for each file that it linked. */
static void run_line_programs(struct decoder *decoder)
{
    struct reader rest = {decoder->section.data, decoder->section.data + decoder->section.size};

    while (!at_end(&rest) && !decoder->out_of_memory) {
        struct reader unit = take(&rest, take_fixed(&rest, 4));

        if (!read_header(decoder, &unit))
            continue;
        start_sequence(decoder);
        while (!at_end(&unit) && !decoder->out_of_memory)
            run_instruction(decoder, &unit);
        end_sequence(decoder);
    }
}

struct line_table *line_table_read(struct bytes section, const struct line_relocation *relocations,
                                   size_t relocation_count)
{
    struct decoder decoder = {
        .table = calloc(1, sizeof *decoder.table),
        .section = section,
        .relocations = relocations,
        .relocation_count = relocation_count,
    };

    if (!decoder.table)
        return NULL;
    if (section.size)
        run_line_programs(&decoder);
    array_free(&decoder.program.directories);
    array_free(&decoder.program.files);
    if (decoder.out_of_memory) {
        line_table_free(decoder.table);
        return NULL;
    }
    array_sort(&decoder.table->sequences, compare_sequences);
    return decoder.table;
}

void line_table_free(struct line_table *table)
{
    if (!table)
        return;
    array_free(&table->rows);
    array_free(&table->sequences);
    arena_free(&table->paths);
    free(table);
}

/* The last sequence that starts at or before the place. */
static const struct sequence *find_sequence(const struct line_table *table, uint32_t unit,
                                            uint64_t offset)
{
    const struct sequence place = {unit, offset, SIZE_MAX};
    const struct sequence *sequences = table->sequences.items;
    size_t low = 0;

    for (size_t high = table->sequences.count; low < high;) {
        size_t middle = low + (high - low) / 2;

        if (compare_sequences(&sequences[middle], &place) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low && sequences[low - 1].unit == unit ? &sequences[low - 1] : NULL;
}

const struct line_row *line_table_row(const struct line_table *table, uint32_t unit,
                                      uint64_t offset)
{
    const struct sequence *sequence = find_sequence(table, unit, offset);

    if (!sequence)
        return NULL;

    const struct line_row *rows = table->rows.items + sequence->first_row;
    size_t low = 0;

    for (size_t high = sequence->row_count; low < high;) {
        size_t middle = low + (high - low) / 2;

        if (rows[middle].offset <= offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? &rows[low - 1] : NULL;
}

const struct line_row *line_table_find(const struct line_table *table, uint32_t unit,
                                       uint64_t offset)
{
    const struct line_row *row = line_table_row(table, unit, offset);

    return row && row->file ? row : NULL;
}
