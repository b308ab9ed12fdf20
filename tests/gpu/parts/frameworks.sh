# Real programs keep their results. How much of their GPU time gets figures, and at what cost?
# shellcheck shell=bash disable=SC2154,SC2034 # the parts share their variables

check_pytorch_eager() { check_workload torch pytorch_eager; }
check_pytorch_compiled() { check_workload torch pytorch_compiled; }
check_pytorch_graphed() { check_workload torch pytorch_graphed; }
check_triton() { check_workload triton triton_kernels; }
check_cupy() { check_workload cupy cupy_arrays; }
check_jax() { check_workload jax jax_steps; }

has_module() {
    attempt "$python" -c "import $1" && return
    skip "$python has no $1"
    return 1
}

# A framework brings a CUPTI of its own, which warpstat should find.
record_python() {
    local cupti=$cupti
    $cupti_is_chosen || cupti=
    GPU_CHECK_SMALL=$small record --quiet "${options[@]}" "$python" "$1"
}
options=()

# share_with_figures [SOURCE]: the percentage of GPU time that has spills, conflicts and DRAM bytes.
share_with_figures() {
    query "WITH complete AS (
               SELECT entry FROM sample_figure AS figure JOIN sample ON sample.id = sample_id
               JOIN shapes ON shapes.id = shape_id
               WHERE value IS NOT NULL AND figure.source LIKE '${1:-%}'
                 AND metric IN ('shared_load_conflicts', 'dram_read_bytes')
                 AND kernel_id IN (SELECT kernel_id FROM kernel_figure
                                   WHERE metric = 'spill_store_bytes' AND value IS NOT NULL)
               GROUP BY entry HAVING count(DISTINCT metric) = 2)
           SELECT CAST(100 * total(duration_ns) FILTER (WHERE entry IN complete) / total(duration_ns) AS INTEGER)
           FROM launch JOIN shapes ON shapes.id = shape_id"
}

# The first run fills the compilers' caches, and the second shows whether results repeat at all.
check_workload() {
    local script=$here/check/frameworks/$2.py first_digest digest bare_seconds
    has_module "$1" || return
    for _ in 1 2; do
        first_digest=${digest:-}
        attempt env GPU_CHECK_SMALL="$small" "$python" "$script" ||
            { skip "$2 does not run here even without warpstat (status $?)" && return; }
        digest=$(printed digest) bare_seconds=$(printed seconds)
    done
    [[ $digest == "$first_digest" ]] || { skip "$2 gives other results at each run" && digest=; }

    if ! $have_counters; then
        profile_workload "without counters"
        return
    fi
    profile_workload "with counters"
    profile_workload "with both" --counters both || return
    export_figures "$2"
    info "with both: $(share_with_figures simulated)% of GPU time has all three from the simulator"
    profile_with_counters_denied
}

# profile_workload WHAT [OPTION]...
profile_workload() {
    local options=("${@:2}") slowdown
    record_python "$script" || return
    [[ ! $digest ]] || expect_text "$1: the results' digest" "$(printed digest)" "$digest"
    expect "$1: launches" "$(query 'SELECT count(*) FROM launch')" 1 10000000
    expect "$1: notes of lost records" "$(rivalry_notes 'count(*)')" 0
    slowdown=$(awk -v now="$(printed seconds)" -v bare="$bare_seconds" \
        'BEGIN { printf "%.2f s for %.2f s, or %.1f times as long", now, bare, now / bare }')
    info "$1: $(share_with_figures)% of GPU time has all three figures; the work took $slowdown"
    info "$1: notes: $(query "SELECT group_concat(DISTINCT cause) FROM note"); CUPTI: $(query 'SELECT max(cupti_path) FROM process')"
}

# The driver looks at capabilities, so root can do without them and still read its own Python.
profile_with_counters_denied() {
    local prefix=(setpriv --bounding-set -all --inh-caps -all)
    attempt "${prefix[@]}" "$here/lib/warpstat/warpstat-probe" --cupti "$cupti"
    [[ $(printed failed.code) == 35 ]] || { skip "without counters: they cannot be denied here" && return; }
    profile_workload "without counters"
}
