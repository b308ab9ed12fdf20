# Another client of CUPTI in the program does no harm, and gets one note.
# shellcheck shell=bash disable=SC2154,SC2034 # the parts share their variables

rivalry_notes() {
    query "SELECT ${1:-cause} FROM note
           WHERE cause IN ('profiler-displaced', 'records-taken', 'tracing-ended', 'other-profiler')"
}

check_rivals() {
    record "$known" subscribe 10 &&
        expect_text "a client that is refused" "$(rivalry_notes)" profiler-displaced
    record "$known" finalize 10 &&
        expect_text "a client that finalizes CUPTI" "$(rivalry_notes)" tracing-ended
    has_module torch || return
    record_python "$here/check/frameworks/pytorch_profiled.py" || return
    expect "notes about torch.profiler" "$(rivalry_notes 'count(*)')" 1
    info "torch.profiler saw $(printed device_events) GPU events; $(rivalry_notes "cause || ': ' || detail")"
}
