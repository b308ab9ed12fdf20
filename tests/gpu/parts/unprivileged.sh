# What a user without root gets. Root runs it as nobody, from a copy of the bundle.
# shellcheck shell=bash disable=SC2154,SC2034 # the parts share their variables

check_unprivileged() {
    local home=$work/unprivileged prefix=()
    mkdir "$home"
    if ((EUID == 0)); then
        prefix=(setpriv --reuid 65534 --regid 65534 --clear-groups --inh-caps -all)
        cp -R "$here"/{bin,lib,check,cupti} "$home" && chmod -R a+rwX "$home" && chmod a+x "$work"
    else
        ln -s "$here"/* "$home"
    fi
    prefix+=(env -C "$home")
    local cupti=${cupti/#"$here"/$home}
    local here=$home warpstat=$home/bin/warpstat known=$home/check/known profile=$home/profile.db

    attempt "${prefix[@]}" "$known" return 1 || { skip "another user cannot run CUDA here" && return; }
    check_refusal
    try_sass_metrics
    record "$known" answers "$copy_mib" || return
    expect "launches" "$(query 'SELECT count(*) FROM launch')" 24
    expect "conflicts, $(query 'SELECT max(conflicts_source) FROM kernel_summary')" \
        "$(query "SELECT CAST(shared_load_conflicts AS INTEGER) FROM kernel_summary WHERE kernel = 'conflicting'")" \
        "$conflicts" $((conflicts * 11 / 10))
    record --counters both "$known" paced 50 &&
        info "NVML readings from GPM, and of busy time: $(query 'SELECT total(kind = 0), total(kind = 1) FROM device_activity')"
}

check_refusal() {
    experiment refusal || return
    [[ $(printed refused_by) ]] || { info "counters are open to this user" && return; }
    info "a record after $(printed refused_by) was refused: $(printed record_after_refusal)"
    expect_text "a record once the kinds are enabled again" "$(printed record_after_enabling)" timed
}

try_sass_metrics() {
    experiment sass || return
    if [[ $(printed sass) == ok ]]; then
        expect "SASS metrics work for this user; instructions counted" "$(printed instructions)" 1 1000
    else
        info "SASS metrics do not work for this user: $(printed sass)"
    fi
}
