#include "analysis/binary/inventory.h"

#include <ctype.h>
#include <inttypes.h>

#include "analysis/binary/names.h"
#include "analysis/binary/occupancy.h"
#include "analysis/binary/scan.h"
#include "base/hash.h"

enum trait { SPILLS = 1, MAY_SPILL = 2, HAS_ARRAYS = 4, IS_PTX = 8 };

/* All that is remembered of a kernel that is only counted. */
struct fingerprint {
    uint64_t identity;
    unsigned traits;
};

/* One thread's share of the result. */
struct share {
    ARRAY(struct inventory_kernel *) kernels;
    const struct kernel_record *bar; /* no milder kernel can be among those kept */
    const char *module;
    ARRAY(struct fingerprint) fingerprints;
    struct inventory found; /* its problems, and what it says of the entries */
    struct arena arena;
    bool out_of_memory;
};

struct taker {
    const struct inventory_options *options;
    struct share *shares;
};

static const enum metric spill_metrics[] = {
    METRIC_SPILL_STORE_BYTES,       METRIC_SPILL_LOAD_BYTES,   METRIC_CALLEE_SPILL_STORE_BYTES,
    METRIC_CALLEE_SPILL_LOAD_BYTES, METRIC_SHARED_SPILL_BYTES,
};

static double spill_bytes(const struct kernel_record *kernel)
{
    double bytes = 0;

    for (size_t i = 0; i < COUNT_OF(spill_metrics); i++)
        bytes += kernel->figures.of[spill_metrics[i]].value;
    return bytes;
}

/* Worst first. Only copies of one kernel are equal. */
static int compare_records(const struct kernel_record *a, const struct kernel_record *b)
{
    static const enum metric tie_breakers[] = {METRIC_STACK_BYTES, METRIC_REGISTERS};
    int order = COMPARE(spill_bytes(b), spill_bytes(a));

    for (size_t i = 0; !order && i < COUNT_OF(tie_breakers); i++)
        order = COMPARE(b->figures.of[tie_breakers[i]].value, a->figures.of[tie_breakers[i]].value);
    if (!order)
        order = strcmp(a->mangled_name, b->mangled_name);
    if (!order)
        order = strverscmp(a->arch, b->arch);
    return order ? order : COMPARE(a->code_hash, b->code_hash);
}

static int compare_kernels(const void *left, const void *right)
{
    const struct inventory_kernel *a = *(struct inventory_kernel *const *)left;
    const struct inventory_kernel *b = *(struct inventory_kernel *const *)right;
    int order = compare_records(&a->record, &b->record);

    return order ? order : COMPARE(a->order, b->order);
}

/* Sorts the kernels, and drops later copies and all past `keep`. Returns how many are left. */
static size_t settle_kernels(struct inventory_kernel **kernels, size_t count, size_t keep)
{
    size_t left = 0;

    if (count)
        qsort(kernels, count, sizeof *kernels, compare_kernels);
    for (size_t i = 0; i < count && (!keep || left < keep); i++)
        if (!left || compare_records(&kernels[left - 1]->record, &kernels[i]->record) != 0)
            kernels[left++] = kernels[i];
    return left;
}

static struct fingerprint fingerprint_of(const struct kernel_record *kernel)
{
    const struct figure *figures = kernel->figures.of;
    struct figure arrays = figures[METRIC_LOCAL_ARRAY_BYTES];
    const uint64_t parts[] = {
        hash_bytes(kernel->mangled_name, strlen(kernel->mangled_name)),
        hash_bytes(kernel->arch, strlen(kernel->arch)),
        kernel->code_hash,
        spill_bytes(kernel),
        figures[METRIC_STACK_BYTES].value,
        figures[METRIC_REGISTERS].value,
    };
    struct fingerprint fingerprint = {hash_bytes(parts, sizeof parts),
                                      kernel->code_hash ? 0 : IS_PTX};

    for (size_t i = 0; kernel->code_hash && i < COUNT_OF(spill_metrics); i++) {
        struct figure spills = figures[spill_metrics[i]];

        if (!figure_known(spills) || spills.cause == CAUSE_OLD_TOOLKIT)
            fingerprint.traits |= MAY_SPILL;
        else if (spills.value > 0)
            fingerprint.traits |= SPILLS;
    }
    if (arrays.value > 0 && arrays.bound == BOUND_EXACT)
        fingerprint.traits |= HAS_ARRAYS;
    return fingerprint;
}

static bool name_is_wanted(const struct taker *taker, struct share *share, const char *mangled_name)
{
    if (!taker->options->kernel)
        return true;

    struct arena scratch = {0};
    const char *name = name_demangle(&scratch, mangled_name);
    bool wanted = name && pattern_matches_kernel(taker->options->kernel, name);

    share->out_of_memory |= !name;
    arena_free(&scratch);
    return wanted;
}

/* Counts the kernel, and returns a place to describe it in if it is among the worst so far. */
static struct inventory_kernel *admit(struct share *share, const struct kernel_record *outline)
{
    share->out_of_memory |= !array_push(&share->fingerprints, fingerprint_of(outline));
    if (share->bar && compare_records(outline, share->bar) > 0)
        return NULL;

    struct inventory_kernel *kernel = arena_new(&share->arena, struct inventory_kernel, 1);

    share->out_of_memory |= !kernel;
    return kernel;
}

static void keep_kernel(const struct taker *taker, struct share *share,
                        const struct scan_place *place, struct inventory_kernel *kernel)
{
    size_t keep = taker->options->keep;

    if (!string_equal(share->module, place->path))
        share->module = arena_strdup(&share->arena, place->path);
    kernel->record.module = share->module;
    kernel->order = place->order;
    if (share->arena.failed || !kernel->record.name || !array_push(&share->kernels, kernel)) {
        share->out_of_memory = true;
        return;
    }
    /* Settling after every few keeps the bar high, without a sort for each kernel. */
    if (keep && share->kernels.count > keep + keep / 8) {
        share->kernels.count = settle_kernels(share->kernels.items, share->kernels.count, keep);
        if (share->kernels.count == keep)
            share->bar = &share->kernels.items[keep - 1]->record;
    }
}

static void add_occupancy(struct inventory_kernel *kernel, unsigned arch, uint32_t block_threads)
{
    struct figures *figures = &kernel->record.figures;
    struct shape_record shape = {.block = {block_threads, 1, 1}};

    (block_threads ? occupancy_of_shape : occupancy_of_best_shape)(figures, arch, &shape);
    figures->of[METRIC_OCCUPANCY] = shape.occupancy;
    figures->of[METRIC_OCCUPANCY_BLOCK_THREADS] =
        figure_known(shape.occupancy) ? figure_exact(shape.block[0], SOURCE_COMPILED)
                                      : shape.occupancy;
    kernel->occupancy_limiter = shape.occupancy_limiter;
}

static bool add_compiled_kernel(const struct taker *taker, const struct scan_place *place,
                                struct cubin *cubin, size_t index, const char *arch)
{
    struct share *share = &taker->shares[place->worker];
    struct kernel_record outline = {.mangled_name = cubin_kernel_name(cubin, index), .arch = arch};
    struct memory_instructions instructions;

    if (!name_is_wanted(taker, share, outline.mangled_name))
        return true;
    outline.code_hash = cubin_kernel_hash(cubin, index);
    if (!outline.code_hash || !cubin_kernel_figures(cubin, index, &outline.figures))
        return false;

    struct inventory_kernel *kernel = admit(share, &outline);

    if (!kernel)
        return true;
    if (!cubin_kernel_record(cubin, index, &share->arena, &kernel->record, NULL))
        return false;
    if (taker->options->count_instructions &&
        cubin_kernel_instructions(cubin, index, &instructions))
        kernel->instructions = arena_copy(&share->arena, &instructions, sizeof instructions);
    add_occupancy(kernel, cubin_arch(cubin).number, taker->options->block_threads);
    keep_kernel(taker, share, place, kernel);
    return true;
}

static bool visit_cubin(void *context, const struct scan_place *place,
                        const struct image_entry *entry, struct cubin *cubin, struct error *err)
{
    const struct taker *taker = context;
    struct arch_name arch = arch_name(cubin_arch(cubin));

    (void)entry, (void)err;
    for (size_t i = 0; i < cubin_kernel_count(cubin); i++)
        if (!add_compiled_kernel(taker, place, cubin, i, arch.text))
            taker->shares[place->worker].out_of_memory = true;
    return true;
}

/* Moves past the next ".entry NAME" that is outside a comment, and gives the name. */
static bool next_ptx_kernel(const char **cursor, struct text *name)
{
    for (const char *at = *cursor; (at = strpbrk(at, "./\"")) != NULL; at++) {
        const char *closer = *at == '"'                ? "\""
                             : string_starts(at, "//") ? "\n"
                             : string_starts(at, "/*") ? "*/"
                                                       : NULL;

        if (closer && !(at = strstr(at + 1, closer)))
            return false;
        if (closer || !string_starts(at, ".entry") || !isspace((unsigned char)at[strlen(".entry")]))
            continue;
        at += strlen(".entry");
        at += strspn(at, " \t\r\n");
        *cursor = at + strcspn(at, " \t\r\n({;");
        text_clear(name);
        text_append(name, at, *cursor - at);
        return true;
    }
    return false;
}

static bool visit_ptx(void *context, const struct scan_place *place,
                      const struct image_entry *entry, const char *text, struct error *err)
{
    const struct taker *taker = context;
    struct share *share = &taker->shares[place->worker];
    struct arch_name arch = arch_name(entry->arch);
    struct kernel_record outline = {.arch = arch.text};
    struct text name = {0};

    (void)err;
    figures_miss_compiled(&outline.figures, CAUSE_PTX_ONLY);
    while (next_ptx_kernel(&text, &name)) {
        outline.mangled_name = text_string(&name);

        struct inventory_kernel *kernel =
            name_is_wanted(taker, share, outline.mangled_name) ? admit(share, &outline) : NULL;

        if (!kernel)
            continue;
        kernel->record = outline;
        kernel->record.mangled_name = arena_strdup(&share->arena, outline.mangled_name);
        kernel->record.name = name_demangle(&share->arena, outline.mangled_name);
        kernel->record.arch = arena_strdup(&share->arena, arch.text);
        keep_kernel(taker, share, place, kernel);
    }
    share->out_of_memory |= name.failed;
    text_free(&name);
    return true;
}

static bool entry_is_wanted(void *context, const struct scan_place *place,
                            const struct image_entry *entry)
{
    const struct taker *taker = context;
    struct inventory *found = &taker->shares[place->worker].found;
    struct arch arch = taker->options->arch;

    found->has_device_code = true;
    if (entry->arch.number < INVENTORY_ARCH_LIMIT)
        found->has_arch[entry->arch.number] = true;
    if ((arch.number && arch.number != entry->arch.number) ||
        (arch.suffix && arch.suffix != entry->arch.suffix))
        return false;
    if (entry->kind == ENTRY_LTO && !place->has_cubin)
        found->lto_entries++;
    return entry->kind == ENTRY_CUBIN || !place->has_cubin;
}

static void note_problem(void *context, const struct scan_place *place, const char *message)
{
    struct share *share = &((const struct taker *)context)->shares[place->worker];
    struct inventory_problem problem = {
        place->offset ? arena_printf(&share->arena, "%s, at offset 0x%" PRIx64 ": %s", place->path,
                                     place->offset, message)
                      : arena_printf(&share->arena, "%s: %s", place->path, message),
        place->order,
    };

    share->out_of_memory |= !problem.message || !array_push(&share->found.problems, problem);
}

static void pass_progress(void *context, uint64_t done_bytes, uint64_t total_bytes)
{
    const struct inventory_options *options = ((const struct taker *)context)->options;

    if (options->progress)
        options->progress(options->context, done_bytes, total_bytes);
}

static int compare_fingerprints(const void *left, const void *right)
{
    return COMPARE(((const struct fingerprint *)left)->identity,
                   ((const struct fingerprint *)right)->identity);
}

static int compare_problems(const void *left, const void *right)
{
    const struct inventory_problem *a = left;
    const struct inventory_problem *b = right;

    return a->order != b->order ? COMPARE(a->order, b->order) : strcmp(a->message, b->message);
}

static struct inventory_totals add_up(struct share *share)
{
    struct inventory_totals totals = {0};

    array_sort(&share->fingerprints, compare_fingerprints);
    array_each (fingerprint, &share->fingerprints) {
        if (fingerprint > share->fingerprints.items &&
            fingerprint->identity == fingerprint[-1].identity)
            continue;
        totals.kernels++;
        totals.spilling += (fingerprint->traits & SPILLS) != 0;
        totals.maybe_spilling += (fingerprint->traits & (SPILLS | MAY_SPILL)) == MAY_SPILL;
        totals.with_arrays += (fingerprint->traits & HAS_ARRAYS) != 0;
        totals.ptx_only += (fingerprint->traits & IS_PTX) != 0;
    }
    return totals;
}

/* Moves a share into the inventory, and its fingerprints into `first`. */
static bool merge_share(struct inventory *inventory, struct share *share, struct share *first)
{
    bool merged = !share->out_of_memory;

    array_each (kernel, &share->kernels)
        merged = merged && array_push(&inventory->kernels, *kernel);
    array_each (problem, &share->found.problems)
        merged = merged && array_push(&inventory->problems, *problem);
    if (share != first) {
        array_each (fingerprint, &share->fingerprints)
            merged = merged && array_push(&first->fingerprints, *fingerprint);
        array_free(&share->fingerprints);
    }
    inventory->lto_entries += share->found.lto_entries;
    inventory->has_device_code |= share->found.has_device_code;
    for (size_t arch = 0; arch < INVENTORY_ARCH_LIMIT; arch++)
        inventory->has_arch[arch] |= share->found.has_arch[arch];
    inventory->arenas.items[inventory->arenas.count++] = share->arena;
    array_free(&share->kernels);
    array_free(&share->found.problems);
    return merged;
}

bool inventory_take(struct inventory *inventory, const char *const *paths, size_t count,
                    const struct inventory_options *options, struct error *err)
{
    unsigned threads = MAX(options->threads, 1);
    struct taker taker = {options, calloc(threads, sizeof *taker.shares)};
    const struct scan_visitor visitor = {
        .context = &taker,
        .threads = threads,
        .wanted = entry_is_wanted,
        .cubin = visit_cubin,
        .ptx = visit_ptx,
        .problem = note_problem,
        .progress = pass_progress,
    };

    *inventory = (struct inventory){0};
    if (!taker.shares || !array_reserve(&inventory->arenas, threads)) {
        free(taker.shares);
        return error_no_memory(err);
    }

    bool scanned = scan_paths(paths, count, &visitor, err);
    bool merged = true;

    for (unsigned i = 0; i < threads; i++)
        merged &= merge_share(inventory, &taker.shares[i], taker.shares);
    inventory->totals = add_up(taker.shares);
    inventory->kernels.count =
        settle_kernels(inventory->kernels.items, inventory->kernels.count, options->keep);
    array_sort(&inventory->problems, compare_problems);
    array_free(&taker.shares->fingerprints);
    free(taker.shares);
    return scanned && (merged || error_no_memory(err));
}

void inventory_free(struct inventory *inventory)
{
    array_each (arena, &inventory->arenas)
        arena_free(arena);
    array_free(&inventory->arenas);
    array_free(&inventory->kernels);
    array_free(&inventory->problems);
}
