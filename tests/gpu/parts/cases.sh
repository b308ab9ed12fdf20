# Simulated figures beside measured ones, as rows of a CSV file.
# shellcheck shell=bash disable=SC2154,SC2034 # the parts share their variables

csv_is_begun=false

# export_figures CASE: appends a row for each kernel, shape and metric of $profile.
export_figures() {
    $csv_is_begun || echo case,kernel,gpu,arch,grid,block,metric,simulated,bound,measured,source >"$csv"
    csv_is_begun=true
    query "SELECT printf('%s,\"%w\",\"%w\",%s,%s,%s,%s,%s,%s,%s,\"gpu-check, CUPTI %d\"',
                  '$1', kernel.name, device.name, device.arch, grid, block, metric,
                  CAST(round(avg(value) FILTER (WHERE figure.source = 'simulated')) AS INTEGER),
                  max(bound) FILTER (WHERE figure.source = 'simulated'),
                  CAST(round(avg(value) FILTER (WHERE figure.source = 'measured')) AS INTEGER),
                  cupti_version)
           FROM sample_figure AS figure JOIN sample ON sample.id = sample_id
           JOIN shapes ON shapes.id = shape_id JOIN kernel ON kernel.id = kernel_id
           JOIN device ON device.id = device_id JOIN process ON process.id = device.process_id
           WHERE value IS NOT NULL GROUP BY entry, metric ORDER BY kernel.name, entry, metric" >>"$csv" ||
        fail "$1: its figures could not be written to $csv"
}

check_cases() {
    local program name
    for program in "$here"/check/cases/*; do
        name=${program##*/}
        (($(seconds_left) > 10)) || { skip "$name: out of time" && continue; }
        record --counters both --quiet "$program" || continue
        export_figures "$name"
        pass "$name ran correctly, with simulated figures for $(share_with_figures simulated)% of its GPU time"
    done
    info "the figures are in $csv"
}
