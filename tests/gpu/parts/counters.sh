# Figures that are known in advance, and what counting costs and disturbs.
# shellcheck shell=bash disable=SC2154,SC2034 # the parts share their variables

check_counters() {
    check_simulation_beside_the_gpu
    record --counters on "$known" answers "$copy_mib" || return
    expect "launches with a time" "$(query 'SELECT count(duration_ns) FROM launch WHERE timing < 2')" 24
    expect "kernels whose cubin was read" "$(query 'SELECT count(registers) FROM kernel_summary')" 4
    check_peak
    $have_counters || { skip "measured counters" && return; }
    check_known_answers first
    check_known_answers last
    expect "time under counters, in percent of the traced time" \
        "$(query "SELECT CAST(100 * under_counters_ns / mean_ns AS INTEGER) FROM kernel_summary
                  WHERE kernel = 'stream_copy'")" 80 125
    compare_with_ncu
    check_warm_samples
    check_sessions
    experiment graph &&
        info "a linear graph of $(printed kernels) kernels under counters gave $(printed ranges) ranges"
}

check_simulation_beside_the_gpu() {
    record --counters both "$known" answers "$copy_mib" || return
    expect "simulated conflicts" "$(figure conflicting shared_load_conflicts simulated)" "$conflicts"
    expect "copies in the profile, which are the program's alone" "$(query 'SELECT count(*) FROM copy')" 3
}

# A plain copy reaches well over half of any GPU's peak, so a doubled peak shows.
check_peak() {
    local percent
    percent=$(query "SELECT CAST(100 * 2e9 * $((copy_mib << 20)) / mean_ns / peak_bytes_per_second AS INTEGER)
                     FROM kernel_summary, device WHERE kernel = 'stream_copy'")
    if [[ $is_integrated == 1 ]]; then
        expect_text "an integrated GPU's peak" "$percent" -
    elif $small; then
        skip "the peak, which needs a large copy"
    else
        expect "a copy's rate, in percent of the peak" "$percent" 51 105
    fi
}

# A first launch also loads its module, inside the counter session.
# Real counters see lost arbitration and a little traffic of the launch itself: hence 10%.
# Up to 128 MiB of a copy may be in L2 at its start or its end: hence 20%.
check_known_answers() {
    local bytes=$((copy_mib << 20)) kernel metric low high
    while read -r kernel metric low high; do
        expect "$kernel $metric, $1 sample" "$(figure "$kernel" "$metric" measured "$1")" "$low" "$high"
    done <<END
conflicting shared_load_conflicts $conflicts $((conflicts * 11 / 10))
conflicting shared_store_conflicts $conflicts $((conflicts * 11 / 10))
padded shared_load_conflicts 0 $((blocks / 10))
local_array local_store_requests $((16 * blocks))
local_array local_load_requests $blocks
stream_copy dram_read_bytes $((bytes * 8 / 10)) $((bytes * 12 / 10))
stream_copy dram_write_bytes $((bytes * 8 / 10)) $((bytes * 12 / 10))
END
}

compare_with_ncu() {
    local kernel key metric theirs
    command -v ncu >/dev/null || { skip "ncu is not on PATH" && return; }
    while read -r kernel key metric; do
        attempt ncu --kernel-name "$kernel" --launch-count 1 --print-units base --metrics "$metric" \
            "$known" answers 1
        theirs=$(awk -v name="$metric" '$1 == name { gsub(/[^0-9]/, "", $NF); print $NF }' <<<"$output")
        [[ $theirs ]] || { skip "ncu gave no $metric" && continue; }
        expect "$key beside ncu's $theirs" "$(figure "$kernel" "$key" measured)" \
            $((theirs * 95 / 100)) $((theirs * 105 / 100))
    done <<END
conflicting shared_load_wavefronts l1tex__data_pipe_lsu_wavefronts_mem_shared_op_ld.sum
conflicting shared_load_conflicts l1tex__data_bank_conflicts_pipe_lsu_mem_shared_op_ld.sum
local_array local_store_requests smsp__inst_executed_op_local_st.sum
END
}

# Reports call later samples warm, which is untrue if starting a session empties L2.
check_warm_samples() {
    local kib fetched
    kib=$(query 'SELECT min(l2_bytes / 4096, 8192) FROM device')
    $small && kib=64
    record --counters on "$known" reread "$kib" || return
    fetched=$(figure reread dram_read_bytes measured)
    if $small; then
        info "DRAM bytes for rereading $kib KiB: $fetched"
    else
        expect "DRAM bytes for rereading $kib KiB that were in L2" "$fetched" 0 $((kib * 1024 / 4))
    fi
}

# At 50 ms a session, the default budget covers the first launch of 100 kernels.
check_sessions() {
    if experiment session; then
        info "a record while the profiler is enabled but stopped: $(printed record_while_stopped)"
        expect_text "a record once it is disabled" "$(printed record_after_disable)" timed
        expect "microseconds for one counter session" "$(printed session_us)" 0 50000
    fi
    record --counters on --launch-skip 1 --launch-count 40 "$known" paced 50 &&
        expect "launches kept while sessions and flushes alternate" "$(query 'SELECT count(*) FROM launch')" 50
}
