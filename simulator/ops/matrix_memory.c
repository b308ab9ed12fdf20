/*
 * wmma.load and wmma.store.
 *
 * ptxas chooses the machine instructions, so the counts are estimates. Where a lane's run of
 * elements is contiguous in memory it moves at once, and otherwise element by element; except that
 * 16-bit operands are always read in rows of 16 bytes, as ldmatrix reads them.
 */
#include "simulator/machine/executable.h"
#include "simulator/ops/handlers.h"

enum { ADDRESS, STRIDE, REGISTERS };

static bool loads(const struct op *op)
{
    return op_instruction(op)->opcode == IR_FRAGMENT_LOAD;
}

static bool is_counted_transposed(const struct ir_transfer *transfer)
{
    return !transfer->lines_are_contiguous && transfer->fragment.element_bits == 16;
}

static unsigned piece_elements(const struct ir_transfer *transfer)
{
    bool moves_runs = transfer->lines_are_contiguous || is_counted_transposed(transfer);

    return moves_runs ? transfer->fragment.run : 1;
}

unsigned transfer_piece_bytes(const struct ir_transfer *transfer)
{
    return piece_elements(transfer) * transfer->fragment.element_bits / 8;
}

struct placement {
    enum ir_space space;
    uint64_t base, stride_elements;
};

static uint64_t address_of_cell(const struct ir_transfer *transfer,
                                const struct placement *placement, struct cell cell)
{
    uint64_t outer = transfer->lines_are_contiguous ? cell.line : cell.position;
    uint64_t inner = transfer->lines_are_contiguous ? cell.position : cell.line;

    return placement->base +
           (outer * placement->stride_elements + inner) * transfer->fragment.element_bits / 8;
}

/* How many bytes each lane's cells lie from lane 0's. `mirrors` transposes each 8x8 tile. */
static void find_distances(const struct ir_transfer *transfer, uint64_t stride_elements,
                           bool mirrors, uint64_t distances[WARP_LANES])
{
    const struct fragment *fragment = &transfer->fragment;
    bool by_lines = transfer->lines_are_contiguous || mirrors;
    uint64_t line_bits = (by_lines ? stride_elements : 1) * fragment->element_bits;
    uint64_t run_bits = (by_lines ? 1 : stride_elements) * fragment->run * fragment->element_bits;

    for (unsigned lane = 0; lane < WARP_LANES; lane++)
        distances[lane] =
            (lane / LANES_PER_LINE * line_bits + lane % LANES_PER_LINE * run_bits) / 8;
}

static void count_pieces(struct warp *warp, const struct op *op, const struct placement *placement)
{
    const struct ir_transfer *transfer = op_instruction(op)->transfer;
    const struct fragment *fragment = &transfer->fragment;
    uint32_t site = generic_site(op->site, placement->space);
    uint64_t distances[WARP_LANES], addresses[WARP_LANES];

    find_distances(transfer, placement->stride_elements, is_counted_transposed(transfer),
                   distances);
    for (unsigned element = 0; element < fragment->registers * fragment->per_register;
         element += piece_elements(transfer)) {
        uint64_t first = address_of_cell(transfer, placement, fragment_cell(fragment, 0, element));

        for (unsigned lane = 0; lane < WARP_LANES; lane++)
            addresses[lane] = first + distances[lane];
        warp_count(warp, op, site, addresses, warp->mask);
    }
}

/* A strip is a row or a column of the matrix, whichever is contiguous in memory. */
static unsigned strip_elements(const struct ir_transfer *transfer)
{
    return transfer->lines_are_contiguous ? transfer->fragment.length : transfer->fragment.lines;
}

/* Between memory and `tile`, where the strips follow each other without gaps. */
static void move_strips(struct warp *warp, const struct op *op, const struct placement *placement,
                        uint8_t *tile)
{
    const struct ir_transfer *transfer = op_instruction(op)->transfer;
    const struct fragment *fragment = &transfer->fragment;
    unsigned strips = transfer->lines_are_contiguous ? fragment->lines : fragment->length;
    unsigned bytes = strip_elements(transfer) * fragment->element_bits / 8;
    unsigned lane = __builtin_ctz(warp->mask);

    for (unsigned strip = 0; strip < strips; strip++, tile += bytes) {
        uint64_t address =
            placement->base + strip * placement->stride_elements * fragment->element_bits / 8;

        if (loads(op))
            lane_read(warp, op, lane, placement->space, address, tile, bytes, 1);
        else
            lane_write(warp, op, lane, placement->space, address, tile, bytes, 1);
    }
}

/* Inlined for each constant size, so that no copy is a call. */
static inline __attribute__((always_inline)) void
move_units(uint8_t *row, uint8_t *first, const uint64_t *distances, size_t bytes, bool is_load)
{
    for (unsigned lane = 0; lane < WARP_LANES; lane++, row += MAX(bytes, sizeof(uint32_t)))
        memcpy(is_load ? row : first + distances[lane], is_load ? first + distances[lane] : row,
               bytes);
}

/* Between `tile` and the registers: each at once if its elements are neighbours in the tile. */
static void move_registers(struct warp *warp, const struct op *op, uint8_t *tile)
{
    const struct ir_transfer *transfer = op_instruction(op)->transfer;
    const struct fragment *fragment = &transfer->fragment;
    const struct placement packed = {.stride_elements = strip_elements(transfer)};
    unsigned step = transfer->lines_are_contiguous ? fragment->per_register : 1;
    unsigned bytes = step * fragment->element_bits / 8;
    uint64_t distances[WARP_LANES];

    find_distances(transfer, packed.stride_elements, false, distances);
    for (unsigned reg = 0; reg < fragment->registers; reg++) {
        for (unsigned i = 0; i < fragment->per_register; i += step) {
            struct cell cell = fragment_cell(fragment, 0, reg * fragment->per_register + i);
            uint8_t *row =
                (uint8_t *)op_row(warp, op, (loads(op) ? 0 : REGISTERS) + reg) + i * bytes;
            uint8_t *first = tile + address_of_cell(transfer, &packed, cell);

            if (bytes == 1)
                move_units(row, first, distances, 1, loads(op));
            else if (bytes == 2)
                move_units(row, first, distances, 2, loads(op));
            else if (bytes == 4)
                move_units(row, first, distances, 4, loads(op));
            else
                move_units(row, first, distances, 8, loads(op));
        }
    }
}

void run_fragment_transfer(struct warp *warp, const struct op *op)
{
    const struct ir_transfer *transfer = op_instruction(op)->transfer;
    unsigned lane = __builtin_ctz(warp->mask);
    struct placement placement = {transfer->space, op_u64(warp, op, op_source(op, ADDRESS))[lane],
                                  op_u32(warp, op, op_source(op, STRIDE))[lane]};
    uint8_t tile[MAX_TRANSFER_BYTES];

    if (placement.space == IR_GENERIC)
        placement.space = address_resolve(warp, &placement.base);
    if (placement.space != IR_SHARED && placement.space != IR_GLOBAL)
        warp_fault(warp, op, lane, SIM_ILLEGAL_ADDRESS,
                   "wmma needs an address in global or shared memory");
    count_pieces(warp, op, &placement);
    if (op_counts_only(op))
        return;
    if (loads(op))
        move_strips(warp, op, &placement, tile);
    move_registers(warp, op, tile);
    if (!loads(op))
        move_strips(warp, op, &placement, tile);
}
