# No launch is lost or doubled, and what tracing costs.
# shellcheck shell=bash disable=SC2154,SC2034 # the parts share their variables

check_tracing() {
    local scenario
    for scenario in graph threads; do
        record "$known" $scenario 100 && expect "$scenario: timed launches in their NVTX range" \
            "$(query "SELECT count(timing) FROM launches WHERE nvtx_range = 'work'")" 100
    done
    for scenario in return _exit reset unsynchronized handler; do
        record "$known" $scenario 100 && expect "ending by $scenario: launches in a complete profile" \
            "$(query 'SELECT count(*) FROM launch, process WHERE complete')" 100
    done
    check_uuid
    measure_overhead
}

check_uuid() {
    local uuid
    uuid=$(query 'SELECT uuid FROM device')
    attempt nvidia-smi -L || { skip "nvidia-smi lists no UUIDs" && return; }
    expect "GPUs that nvidia-smi knows as $uuid" "$(grep -cF "UUID: $uuid)" <<<"$output")" 1
}

measure_overhead() {
    attempt "$known" overhead "$launches" && info "an empty launch alone: $output ns"
    attempt env MINIMAL_CUPTI="$cupti" CUDA_INJECTION64_PATH="$here/check/libminimal-client.so" \
        "$known" overhead "$launches" && info "with CUPTI's records thrown away: $output ns"
    record "$known" overhead "$launches" || return
    info "under warpstat: $output ns"
    expect "launches stored" "$(query 'SELECT count(*) FROM launch')" $((launches + 100))
}
