-- Appends the profile attached as `part` to `main`. Rows keep their order and move up by the
-- number already there; runs, kernels and ranges that `main` has already are stored once.

CREATE TEMP TABLE shift AS SELECT
    (SELECT ifnull(max(id), 0) FROM main.process) AS process,
    (SELECT ifnull(max(id), 0) FROM main.device) AS device,
    (SELECT ifnull(max(id), 0) FROM main.kernel) AS kernel,
    (SELECT ifnull(max(id), 0) FROM main.shape) AS shape,
    (SELECT ifnull(max(id), 0) FROM main.sample) AS sample;

-- The launcher knows more about a run than its processes do, and the worst status is the job's.
INSERT INTO main.run
    SELECT NULL, key, masked(command), directory, label, revision, dirty, repetition, started_ns,
           exit_code, signal, warpstat_version
    FROM part.run WHERE true ORDER BY id
    ON CONFLICT (key) DO UPDATE SET
        command = ifnull(command, excluded.command),
        directory = ifnull(directory, excluded.directory),
        label = ifnull(label, excluded.label),
        revision = ifnull(revision, excluded.revision),
        dirty = ifnull(dirty, excluded.dirty),
        repetition = ifnull(repetition, excluded.repetition),
        started_ns = coalesce(min(started_ns, excluded.started_ns), started_ns, excluded.started_ns),
        exit_code = coalesce(max(exit_code, excluded.exit_code), exit_code, excluded.exit_code),
        signal = ifnull(signal, excluded.signal);
CREATE TEMP TABLE new_run (old INTEGER PRIMARY KEY, new INTEGER);
INSERT INTO new_run SELECT old.id, new.id FROM part.run AS old JOIN main.run AS new USING (key);

INSERT INTO main.process
    SELECT id + shift.process, key, (SELECT new FROM new_run WHERE old = run_id), host, pid,
           masked(command), job, rank, local_rank, world_size, started_ns, ended_ns, complete, simulated,
           driver_version, cupti_version, cupti_path, dropped_records, untimed_records
    FROM part.process, shift;

INSERT INTO main.device
    SELECT id + shift.device, process_id + shift.process, ordinal, name, uuid, arch, sm_count,
           l2_bytes, peak_bytes_per_second, clock_hz
    FROM part.device, shift;

CREATE TEMP TABLE new_kernel (old INTEGER PRIMARY KEY, new INTEGER, fresh INTEGER);
INSERT INTO new_kernel
    SELECT id, ifnull(twin, id + shift.kernel), twin IS NULL
    FROM (SELECT id, (SELECT id FROM main.kernel AS known
                      WHERE known.code_hash IS this.code_hash
                        AND known.mangled_name = this.mangled_name AND known.arch IS this.arch
                        AND known.ambiguous = this.ambiguous) AS twin
          FROM part.kernel AS this), shift;
INSERT INTO main.kernel
    SELECT new, mangled_name, name, arch, code_hash, module, ambiguous
    FROM part.kernel JOIN new_kernel ON old = id WHERE fresh;
INSERT INTO main.kernel_figure
    SELECT new, metric, value, source, bound, cause, low, high
    FROM part.kernel_figure JOIN new_kernel ON old = kernel_id WHERE fresh;

INSERT INTO main.shape
    SELECT id + shift.shape, (SELECT new FROM new_kernel WHERE old = kernel_id),
           device_id + shift.device, grid_x, grid_y, grid_z, block_x, block_y, block_z,
           dynamic_shared_bytes, occupancy, occupancy_bound, occupancy_cause, occupancy_limiter
    FROM part.shape, shift;

INSERT INTO main.nvtx_range (path)
    SELECT DISTINCT path FROM part.nvtx_range AS this
    WHERE NOT EXISTS (SELECT 1 FROM main.nvtx_range WHERE path = this.path);
CREATE TEMP TABLE new_range (old INTEGER PRIMARY KEY, new INTEGER);
INSERT INTO new_range
    SELECT id, (SELECT id FROM main.nvtx_range WHERE path = this.path) FROM part.nvtx_range AS this;

INSERT INTO main.launch
    SELECT NULL, shape_id + (SELECT shape FROM shift), start_ns, duration_ns, timing, stream,
           in_graph,
           CASE WHEN range_id THEN (SELECT new FROM new_range WHERE old = range_id) END
    FROM part.launch;

INSERT INTO main.copy
    SELECT NULL, device_id + (SELECT device FROM shift), kind, bytes, start_ns, duration_ns, stream
    FROM part.copy;

INSERT INTO main.sample
    SELECT id + shift.sample, shape_id + shift.shape, source, ordinal, weight, executed,
           blocks_sampled, represents
    FROM part.sample, shift;
INSERT INTO main.sample_figure
    SELECT sample_id + shift.sample, metric, value, source, bound, cause, low, high
    FROM part.sample_figure, shift;

INSERT INTO main.site
    SELECT NULL, new, sample_id + (SELECT sample FROM shift), kind, file, line, inlined_at, bytes,
           in_loop, instruction, ptx_line, width_bytes, requests, wavefronts, conflicts, sectors,
           ideal_sectors, stride_bytes, lane_addresses, fixes, reread_bytes, in_host_memory,
           unpredictable
    FROM part.site LEFT JOIN new_kernel ON old = kernel_id
    WHERE kernel_id IS NULL OR fresh ORDER BY id;

INSERT INTO main.device_activity
    SELECT NULL, device_id + shift.device, kind, time_ns, percent FROM part.device_activity, shift;

INSERT INTO main.note
    SELECT NULL, (SELECT new FROM new_run WHERE old = run_id), process_id + shift.process,
           (SELECT new FROM new_kernel WHERE old = kernel_id), cause, detail, call, code
    FROM part.note, shift ORDER BY id;

INSERT INTO main.fact
    SELECT NULL, (SELECT new FROM new_run WHERE old = run_id), process_id + shift.process, key,
           CASE key WHEN 'command.elsewhere' THEN masked(value) ELSE value END
    FROM part.fact, shift ORDER BY id;

INSERT OR IGNORE INTO main.metric SELECT key, unit, worse, meaning FROM part.metric;

DROP TABLE shift;
DROP TABLE new_run;
DROP TABLE new_kernel;
DROP TABLE new_range;
