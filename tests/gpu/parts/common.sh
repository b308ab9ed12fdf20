# What every part of gpu-check uses: verdicts, commands within a time limit, and profiles.
# shellcheck shell=bash disable=SC2154,SC2034 # the parts share their variables

warpstat=$here/bin/warpstat known=$here/check/known profile=$work/profile.db
failures=0 have_counters=false
# Of known.cu: its kernels' blocks, and the conflicts that `conflicting` has in a launch.
blocks=1024 conflicts=$((31 * 1024))
if $small; then
    copy_mib=1 launches=1000 command_seconds=600 part_seconds=6000
else
    copy_mib=1024 launches=100000 command_seconds=150 part_seconds=280
fi

# Verdicts go to the terminal and the log; everything else to the log alone.
say() { printf '%s\n' "$*" | tee -a "$log"; }
info() { say "INFO  $*"; }
pass() { say "PASS  $*"; }
skip() { say "SKIP  $*"; }
fail() { say "FAIL  $*" && failures=$((failures + 1)); }

# expect WHAT NUMBER LOW [HIGH]
expect() {
    if [[ $2 =~ ^[0-9]+$ ]] && (($2 >= $3 && $2 <= ${4:-$3})); then
        pass "$1: $2"
    else
        fail "$1: ${2:-nothing}, where $3${4:+ to $4} was expected"
    fi
}

# expect_text WHAT TEXT WANTED
expect_text() {
    if [[ $2 == "$3" ]]; then pass "$1: $2"; else fail "$1: ${2:-nothing}, where $3 was expected"; fi
}

begin_part() {
    say "" && say "== $1"
    part_ends=$((SECONDS + part_seconds))
}

seconds_left() { echo $((part_ends - SECONDS)); }

conclude() {
    say "" && say "== $failures failed, in $SECONDS s. The log is $log"
    ((failures == 0))
}

# Runs a command within the time that is left, with its standard output in $output.
attempt() {
    local left status=124
    left=$(seconds_left)
    printf '$ %s\n' "$*" >>"$log"
    : >"$work/output"
    if ((left > 0)); then
        timeout -k 5 $((left < command_seconds ? left : command_seconds)) "$@" \
            >"$work/output" 2>>"$log" </dev/null
        status=$?
    fi
    output=$(tee -a "$log" <"$work/output")
    ((status == 0)) || echo "(exit status $status)" >>"$log"
    return $status
}

# The value of KEY=VALUE in $output.
printed() { sed -n "s/^$1=//p" <<<"$output"; }

# Any command may be given a prefix, which runs it with fewer privileges.
prefix=()

# record [OPTION]... PROGRAM...: into a fresh $profile. An empty $cupti leaves the choice to warpstat.
record() {
    rm -f "$profile"
    attempt "${prefix[@]}" "$warpstat" run -o "$profile" ${cupti:+--cupti "$cupti"} "$@" && return
    fail "warpstat run $* ended with status $?"
    return 1
}

# experiment NAME: see tests/gpu/experiments. False after a failure, which it reports.
experiment() {
    if ! attempt "${prefix[@]}" "$here/check/gpu-experiment" "$1" "$cupti"; then
        fail "the experiment '$1' died in $(printed step | tail -n 1)"
    elif [[ $(printed failed.call) ]]; then
        fail "in the experiment '$1', $(printed failed.call) gave $(printed failed.detail)"
    else
        return 0
    fi
    return 1
}

query() { "$here/check/gpu-query" "$profile" "$1" 2>>"$log"; }

# figure KERNEL METRIC SOURCE [first|last]: of one of the kernel's samples; the last by default.
figure() {
    local order=DESC
    [[ ${4:-last} == last ]] || order=ASC
    query "SELECT CAST(round(value) AS INTEGER) FROM sample_figure AS figure
           JOIN sample ON sample.id = sample_id JOIN shape ON shape.id = shape_id
           JOIN kernel ON kernel.id = kernel_id
           WHERE name = '$1' AND metric = '$2' AND figure.source = '$3'
           ORDER BY ordinal $order LIMIT 1"
}
