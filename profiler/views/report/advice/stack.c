/* Spills and the rest of the stack: what causes them, and a remedy that can work. */
#include <math.h>

#include "analysis/binary/arch.h"
#include "profiler/views/report/advice/wording.h"

#define HOLD_LESS "give each thread less to hold: a smaller tile, or less unrolling"
/* Registers are dealt to a warp on each of four schedulers, eight to a thread at a time. */
#define DEALT_THREADS 128
#define DEALT_REGISTERS 8

/* The most that a thread can have in a block of that size. */
static double registers_for_block(double threads)
{
    double dealt = DEALT_THREADS * ceil(fmax(threads, 1) / DEALT_THREADS);

    return fmin(DEALT_REGISTERS * floor(ARCH_REGISTERS_PER_SM / dealt / DEALT_REGISTERS),
                ARCH_MAX_THREAD_REGISTERS);
}

static void word_setmaxnreg(const struct wording *wording, double threads)
{
    double cap = variant_value(wording->variant, METRIC_SETMAXNREG_CAP);

    text_printf(wording->evidence, "; setmaxnreg caps the warps that spill at %.0f registers.",
                cap);
    if (cap >= ARCH_MAX_THREAD_REGISTERS)
        text_add(wording->advice, "They can have no more, so " HOLD_LESS ".");
    else
        text_printf(wording->advice,
                    "Raise their setmaxnreg and lower the other warps', or " HOLD_LESS
                    ". %.0f threads can average no more than %.0f.",
                    threads, registers_for_block(threads));
}

static void word_full_register_file(const struct wording *wording, double threads)
{
    text_printf(wording->evidence,
                "; a block of %.0f threads fills the register file at %.0f each.", threads,
                registers_for_block(threads));
    if (wording->author == AUTHOR_CUDA)
        text_add(wording->advice,
                 "Use smaller blocks, with __launch_bounds__ to match, or " HOLD_LESS ".");
    else
        text_add(wording->advice, "Use smaller blocks, or " HOLD_LESS ".");
}

/* A cap that leaves room in the register file was asked for. */
static void word_chosen_cap(const struct wording *wording, double cap, double threads)
{
    double bounds = variant_value(wording->variant, METRIC_MAX_BLOCK_THREADS);
    double blocks = floor(ARCH_REGISTERS_PER_SM / (cap * fmax(bounds, 1)));

    text_printf(wording->evidence, "; it is capped at %.0f registers.", cap);
    if (wording->author == AUTHOR_NUMBA)
        text_add(wording->advice, "Raise max_registers or launch_bounds in @cuda.jit.");
    else if (wording->author == AUTHOR_TRITON)
        text_add(wording->advice, "Raise maxnreg, or leave it out.");
    else if (cap >= registers_for_block(bounds) && bounds < ARCH_MAX_BLOCK_THREADS)
        text_printf(wording->advice, "Its blocks have %.0f threads: try __launch_bounds__(%.0f).",
                    threads, threads);
    else if (bounds < ARCH_MAX_BLOCK_THREADS && blocks >= 2)
        text_printf(wording->advice, "Ask for fewer than %.0f blocks in its __launch_bounds__.",
                    blocks);
    /* Bounds of 1,024 cannot be told from none, but bounds overrule the option in either case. */
    else if (wording->variant->launches && threads < bounds)
        text_printf(wording->advice,
                    "Its blocks have %.0f threads: try __launch_bounds__(%.0f), which overrules "
                    "-maxrregcount too.",
                    threads, threads);
    else
        text_add(wording->advice, "Raise -maxrregcount, or loosen its __launch_bounds__.");
}

static void word_uncapped(const struct wording *wording, double registers)
{
    const struct variant *variant = wording->variant;

    text_printf(wording->evidence, "; it uses %.0f registers.", registers);
    if (wording->author != AUTHOR_CUDA)
        text_add(wording->advice, "Try to " HOLD_LESS ".");
    else if (variant_value(variant, METRIC_CALLEE_SPILL_STORE_BYTES) > 0)
        text_add(wording->advice, "Calls save registers on the stack. If they are direct calls of "
                                  "your own functions, try __forceinline__. It cannot help "
                                  "virtual, indirect or recursive calls, or the device runtime's.");
    else
        text_add(wording->advice, "Let the compiler use more with __launch_bounds__(threads, 1), "
                                  "or keep fewer values live.");
}

static void word_register_limit(const struct wording *wording)
{
    const struct variant *variant = wording->variant;
    double registers = variant_value(variant, METRIC_REGISTERS);
    double cap = variant_value(variant, METRIC_REGISTER_CAP);
    double callee_cap = variant_value(variant, METRIC_CALLEE_REGISTER_CAP);
    double bounds = variant_value(variant, METRIC_MAX_BLOCK_THREADS);
    double threads = variant->launches ? block_threads(variant) : bounds;
    bool is_capped = cap > 0 && cap < ARCH_MAX_THREAD_REGISTERS && registers >= cap;
    bool block_is_known = variant->launches || (is_capped && bounds < ARCH_MAX_BLOCK_THREADS);

    if (variant_value(variant, METRIC_SETMAXNREG_CAP) > 0) {
        word_setmaxnreg(wording, threads);
    } else if (registers >= ARCH_MAX_THREAD_REGISTERS) {
        text_add(wording->evidence, "; it has all 255 registers.");
        text_add(wording->advice, "No option can add any, so " HOLD_LESS ".");
    } else if (block_is_known && registers >= registers_for_block(threads)) {
        word_full_register_file(wording, threads);
    } else if (callee_cap > 0 && variant_value(variant, METRIC_CALLEE_SPILL_STORE_BYTES) >=
                                     variant_value(variant, METRIC_SPILL_STORE_BYTES)) {
        text_printf(wording->evidence, "; -maxrregcount caps a callee at %.0f registers.",
                    callee_cap);
        text_add(wording->advice,
                 "Raise -maxrregcount for the callee's file, or leave it out. It "
                 "is compiled by itself, so no attribute of the kernel reaches it.");
    } else if (is_capped) {
        word_chosen_cap(wording, cap, threads);
        return;
    } else {
        word_uncapped(wording, registers);
    }
    if (wording->author != AUTHOR_TRITON)
        return;
    /* More warps share the same tile, but they also share the same register file. */
    text_clear(wording->advice);
    text_add(wording->advice, registers_for_block(2 * threads) > registers * 0.75
                                  ? "Use smaller block sizes, or more num_warps."
                                  : "Use smaller block sizes.");
}

void word_spills(const struct wording *wording)
{
    const struct variant *variant = wording->variant;
    double bytes = variant_sum(variant, METRIC_SPILL_STORE_BYTES, METRIC_CALLEE_SPILL_STORE_BYTES);

    if (variant_figure(variant, METRIC_SPILL_STORE_BYTES).bound == BOUND_AT_MOST ||
        variant_figure(variant, METRIC_CALLEE_SPILL_STORE_BYTES).bound == BOUND_AT_MOST)
        text_printf(wording->evidence, "may spill up to %s B per thread", units_count(bytes).text);
    else if (bytes > 0)
        text_printf(wording->evidence, "spills %s B per thread", units_count(bytes).text);
    else
        text_add(wording->evidence, variant_value(variant, METRIC_SHARED_SPILL_BYTES) > 0
                                        ? "spills to shared memory"
                                        : "reloads values from its stack");
    if (wording->site)
        text_add(wording->evidence,
                 wording->site->in_loop ? ", inside a loop" : ", outside any loop");
    if (spill_traffic_bytes(variant) > 0)
        text_printf(wording->evidence, ", which moves " MARK_SIMULATED "%s a launch",
                    units_bytes(spill_traffic_bytes(variant)).text);
    word_register_limit(wording);
}

static void word_local_traffic(const struct wording *wording)
{
    double loads = variant_value(wording->variant, METRIC_LOCAL_LOAD_REQUESTS);
    double stores = variant_value(wording->variant, METRIC_LOCAL_STORE_REQUESTS);

    /* A copy is mostly stores, and an array mostly loads. */
    if (loads + stores > 0)
        text_printf(wording->evidence, ", with %s local %s per launch",
                    units_short_count(fmax(loads, stores)).text,
                    stores > loads ? "stores" : "loads");
    text_add(wording->evidence, ".");
}

/* A frame that the kernel writes and never reads is for a callee, such as printf. */
static bool may_hold_arguments(const struct variant *variant)
{
    bool reads = false, writes = false;

    for (size_t i = 0; i < variant->kernel->site_count; i++) {
        reads |= variant->kernel->sites[i].kind == SITE_LOCAL_LOAD;
        writes |= variant->kernel->sites[i].kind == SITE_LOCAL_STORE;
    }
    return (writes && !reads) || variant_value(variant, METRIC_CALLEE_SPILL_STORE_BYTES) > 0;
}

static void word_own_arrays(const struct wording *wording, double bytes)
{
    enum bound bound = variant_figure(wording->variant, METRIC_LOCAL_ARRAY_BYTES).bound;
    bool has_calls = may_hold_arguments(wording->variant);

    text_printf(wording->evidence, "keeps %s%s B per thread of arrays%s in local memory",
                bound == BOUND_AT_MOST ? "up to " : "", units_count(bytes).text,
                has_calls ? " or call arguments" : "");
    text_add(wording->advice,
             has_calls
                 ? "If an array is indexed by a variable, unroll until the index is constant. The "
                   "arguments of printf, and whatever a call takes by address, stay on the stack."
                 : "Index them with constants only, by unrolling, or move them to shared memory.");
}

void word_local_array(const struct wording *wording)
{
    const struct variant *variant = wording->variant;
    double all = variant_value(variant, METRIC_LOCAL_ARRAY_BYTES)
                     ?: variant_value(variant, METRIC_STACK_BYTES);
    double copied = variant_value(variant, METRIC_PARAMETER_COPY_BYTES);
    double trig = variant_value(variant, METRIC_TRIG_STACK_BYTES);

    if (copied > 0 && 2 * copied >= all - trig) {
        text_printf(wording->evidence,
                    "every thread copies %s B of by-value parameters to its stack",
                    units_count(copied).text);
        text_add(wording->advice,
                 wording->author == AUTHOR_CUDA
                     ? "Declare the parameter const __grid_constant__, so that its address can be "
                       "taken without a copy, and do not write to it."
                     : "Pass the data in a device array instead.");
    } else if (trig >= all) {
        text_printf(wording->evidence,
                    "the slow path of sinf and its kin, for large arguments, uses %s B of stack",
                    units_count(all).text);
        text_add(wording->advice,
                 wording->author == AUTHOR_CUDA
                     ? "Reduce the argument to a few turns first, or use sinpif and cospif."
                     : "Reduce the argument to a few turns first.");
    } else {
        word_own_arrays(wording, all - trig);
    }
    word_local_traffic(wording);
}
