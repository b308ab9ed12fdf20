# Runs before any other part: what the machine is, and whether its counters are open.
# shellcheck shell=bash disable=SC2154,SC2034 # the parts share their variables

check_machine() {
    attempt uname -a
    attempt id
    command -v nvidia-smi >/dev/null && attempt nvidia-smi
    attempt "$warpstat" doctor
    if attempt "$known" return 1; then
        pass "a CUDA program runs without warpstat"
    else
        fail "a CUDA program does not run even without warpstat; CUDA 13 needs driver 580"
    fi
    run_probe
}

run_probe() {
    attempt "$here/lib/warpstat/warpstat-probe" --cupti "$cupti" ||
        fail "the probe died in $(printed step | tail -n 1)"
    info "$(printed device.0.name), $(printed device.0.arch), CUPTI $(printed cupti.version)"
    is_integrated=$(printed device.0.integrated)
    expect_text "a record's correlation id, with driver callbacks alone" "$(printed correlation)" ok
    expect_text "a plain flush of a finished launch" "$(printed plain_flush)" ok
    if [[ $(printed counters) == ok ]]; then
        have_counters=true
        info "nesting that yields a range: $(printed nesting)"
        info "a kernel's record under counters: $(printed under_counters.record)"
        expect_text "a plain flush of a counted launch" "$(printed under_counters.plain_flush)" ok
    elif [[ $(printed failed.code) == 35 ]]; then
        info "counters are refused, by $(printed failed.call)"
    elif [[ $(printed failed.call) ]]; then
        fail "$(printed failed.call) returned $(printed failed.code): $(printed failed.detail)"
    fi
}
