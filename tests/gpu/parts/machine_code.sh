# What the simulator assumes of machine code, and only a GPU can confirm.
# shellcheck shell=bash disable=SC2154,SC2034 # the parts share their variables

check_machine_code() {
    local name verdict
    if experiment variables; then
        expect_text "the driver's address of a visible variable" "$(printed variable.visible)" same
        for name in file_local string unnamed; do
            info "the driver's address of a $name variable: $(printed "variable.$name")"
        done
    fi
    if experiment tensor-map; then
        [[ $(printed tensor_map) == ok ]] || skip "tensor maps: $(printed tensor_map)"
        while IFS='=' read -r name verdict; do
            expect_text "a tensor map's $name" "$verdict" "as assumed"
        done < <(sed -n 's/^field\.//p' <<<"$output")
    fi
    compare_reconvergence
}

compare_reconvergence() {
    local on_gpu name masks cupti=
    attempt "$here/check/divergent" || { fail "divergent ended with status $?" && return; }
    on_gpu=$output
    record --simulate --quiet "$here/check/divergent" || return
    while IFS='=' read -r name masks; do
        expect_text "lanes that the simulator runs together $name" "$(printed "$name")" "$masks"
    done <<<"$on_gpu"
}
