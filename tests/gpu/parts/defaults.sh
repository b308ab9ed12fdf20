# A program built with no option at all: a static runtime, and PTX that the driver may compile.
# shellcheck shell=bash disable=SC2154,SC2034 # the parts share their variables

check_defaults() {
    check_build known-default "nvcc's defaults"
    check_build known-default-shared "the same with a shared runtime"
}

check_build() {
    local program=$here/check/$1 simulated measured
    attempt "$program" return 1 || { skip "$2: the program does not run here" && return; }
    record --counters both "$program" answers 1 || return
    expect "$2: launches" "$(query 'SELECT count(*) FROM launch')" 24
    expect "$2: kernels whose cubin was read" "$(query 'SELECT count(registers) FROM kernel_summary')" 4
    expect "$2: simulated conflicts" "$(figure conflicting shared_load_conflicts simulated first)" "$conflicts"
    $have_counters && expect "$2: measured conflicts" \
        "$(figure conflicting shared_load_conflicts measured first)" "$conflicts" $((conflicts * 11 / 10))

    record --counters both "$program" spills 1 || return
    expect "$2: bytes spilled" "$(query 'SELECT spill_store_bytes FROM kernel_summary')" 1 65536
    simulated=$(figure spilling local_store_requests simulated first)
    expect "$2: simulated spill stores" "$simulated" 1 1000000
    measured=$(figure spilling local_store_requests measured first)
    [[ $measured =~ ^[0-9]+$ ]] || return
    expect "$2: the same beside $measured measured" "$simulated" $((measured * 95 / 100)) $((measured * 105 / 100))
}
