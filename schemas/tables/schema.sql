-- A warpstat profile. NULL always means unknown, never zero. SQLite keeps the comments inside
-- each statement, so `sqlite3 FILE .schema` explains a profile on any machine.

CREATE TABLE run (
    -- One execution of the user's command. The ranks of a job share one.
    id INTEGER PRIMARY KEY,
    key TEXT NOT NULL UNIQUE,
    command TEXT,           -- quoted as for a shell
    directory TEXT,
    label TEXT,
    revision TEXT,          -- git's HEAD in that directory
    dirty INTEGER,          -- whether tracked files differed from it
    repetition INTEGER,     -- from 0, under --repeat
    started_ns INTEGER,     -- since 1970
    exit_code INTEGER,
    signal INTEGER,
    warpstat_version TEXT
);

CREATE TABLE process (
    -- A process image that used CUDA; exec starts a new one.
    id INTEGER PRIMARY KEY,
    key TEXT NOT NULL UNIQUE,
    run_id INTEGER NOT NULL REFERENCES run,
    host TEXT,
    pid INTEGER,
    command TEXT,
    job TEXT,
    rank INTEGER,
    local_rank INTEGER,
    world_size INTEGER,
    started_ns INTEGER NOT NULL, -- since 1970; launches, copies and readings count from here
    ended_ns INTEGER,            -- its end, or its last commit if it is incomplete
    complete INTEGER NOT NULL,   -- 0 if it was killed, or is still running
    simulated INTEGER NOT NULL,  -- 1 on the simulated device
    driver_version INTEGER,      -- as cuDriverGetVersion gives it
    cupti_version INTEGER,
    cupti_path TEXT,
    dropped_records INTEGER NOT NULL,
    untimed_records INTEGER NOT NULL
);

CREATE TABLE device (
    -- A GPU as one process saw it.
    id INTEGER PRIMARY KEY,
    process_id INTEGER NOT NULL REFERENCES process,
    ordinal INTEGER,
    name TEXT,
    uuid TEXT,
    arch TEXT,
    sm_count INTEGER,
    l2_bytes INTEGER,
    peak_bytes_per_second INTEGER,
    clock_hz INTEGER -- of its multiprocessors, at their fastest
);

CREATE TABLE kernel (
    -- One version of a kernel's code for one architecture, stored once for all processes.
    id INTEGER PRIMARY KEY,
    mangled_name TEXT NOT NULL,
    name TEXT NOT NULL,
    arch TEXT,
    code_hash INTEGER,
    module TEXT,
    ambiguous INTEGER NOT NULL -- several kernels have this name, and were not told apart
);
CREATE INDEX kernel_by_code ON kernel (code_hash);

CREATE TABLE shape (
    -- A way in which a kernel was launched on a device.
    id INTEGER PRIMARY KEY,
    kernel_id INTEGER NOT NULL REFERENCES kernel,
    device_id INTEGER NOT NULL REFERENCES device,
    grid_x INTEGER, grid_y INTEGER, grid_z INTEGER,
    block_x INTEGER, block_y INTEGER, block_z INTEGER,
    dynamic_shared_bytes INTEGER,
    occupancy REAL,             -- from the cubin and the architecture's limits
    occupancy_bound TEXT,
    occupancy_cause TEXT,
    occupancy_limiter TEXT
);

CREATE TABLE nvtx_range (
    id INTEGER PRIMARY KEY,
    path TEXT NOT NULL -- the open ranges, outermost first, joined by '/'
);
CREATE INDEX nvtx_range_by_path ON nvtx_range (path);

CREATE TABLE launch (
    -- In no particular order.
    id INTEGER PRIMARY KEY,
    shape_id INTEGER NOT NULL REFERENCES shape,
    start_ns INTEGER,
    duration_ns INTEGER,
    timing INTEGER,  -- 0 traced, 1 taken under counters, 2 none
    stream INTEGER,
    in_graph INTEGER,
    range_id INTEGER REFERENCES nvtx_range
);

CREATE TABLE copy (
    id INTEGER PRIMARY KEY,
    device_id INTEGER NOT NULL REFERENCES device,
    kind TEXT,  -- HtoD, DtoH, DtoD, PtoP, HtoH or set
    bytes INTEGER,
    start_ns INTEGER,
    duration_ns INTEGER,
    stream INTEGER
);

CREATE TABLE sample (
    -- A launch whose memory traffic was counted.
    id INTEGER PRIMARY KEY,
    shape_id INTEGER NOT NULL REFERENCES shape,
    source TEXT NOT NULL,    -- measured or simulated
    ordinal INTEGER NOT NULL, -- among the shape's launches: 0 is the first, and cold
    weight INTEGER NOT NULL, -- how many launches, from that one on, gave exactly these figures
    executed TEXT,           -- what the simulator ran: machine-code or ptx
    blocks_sampled INTEGER,  -- how many of the grid's blocks it ran
    represents INTEGER       -- how many launches it stands for in a mean; NULL for `weight`
);

CREATE TABLE kernel_figure (
    kernel_id INTEGER NOT NULL REFERENCES kernel,
    metric TEXT NOT NULL REFERENCES metric,
    value NUMERIC,
    source TEXT,  -- measured, compiled or simulated
    bound TEXT,   -- at_most, at_least or estimate; NULL if exact
    cause TEXT,   -- why the value is missing, or only a bound
    low NUMERIC,  -- an estimate's range, where known
    high NUMERIC,
    PRIMARY KEY (kernel_id, metric)
) WITHOUT ROWID;

CREATE TABLE sample_figure (
    -- As kernel_figure. Counts are for one launch.
    sample_id INTEGER NOT NULL REFERENCES sample,
    metric TEXT NOT NULL REFERENCES metric,
    value NUMERIC,
    source TEXT,
    bound TEXT,
    cause TEXT,
    low NUMERIC,
    high NUMERIC,
    PRIMARY KEY (sample_id, metric)
) WITHOUT ROWID;

CREATE TABLE site (
    -- A source line of a kernel's cubin, or an instruction of a simulated sample.
    id INTEGER PRIMARY KEY,
    kernel_id INTEGER REFERENCES kernel, -- one of these two is set
    sample_id INTEGER REFERENCES sample,
    kind TEXT NOT NULL,
    file TEXT,
    line INTEGER,
    inlined_at TEXT,  -- the callers, innermost first, FILE:LINE on a line each
    bytes INTEGER,
    in_loop INTEGER,
    instruction TEXT,
    ptx_line INTEGER,
    width_bytes INTEGER,
    requests INTEGER,
    wavefronts INTEGER,
    conflicts INTEGER,
    sectors INTEGER,
    ideal_sectors INTEGER,
    stride_bytes INTEGER, -- between neighbouring lanes, where that is constant
    lane_addresses TEXT,  -- of the costliest shared request: 32 words, '-' for an idle lane
    fixes TEXT,           -- tested remedies, best first: a kind and KEY=NUMBER words on a line each
    reread_bytes INTEGER,   -- read from DRAM again, having left L2
    in_host_memory INTEGER, -- it reached pinned or registered memory
    unpredictable INTEGER   -- a sample could not tell its addresses in the other blocks
);

CREATE TABLE device_activity (
    -- NVML's readings for a whole device, other programs' work included.
    id INTEGER PRIMARY KEY,
    device_id INTEGER NOT NULL REFERENCES device,
    kind INTEGER,  -- 0 percent of peak DRAM bandwidth, 1 percent of time that DRAM was busy
    time_ns INTEGER,
    percent REAL
);

CREATE TABLE note (
    -- Why something is missing.
    id INTEGER PRIMARY KEY,
    run_id INTEGER NOT NULL REFERENCES run,
    process_id INTEGER REFERENCES process, -- NULL for the launcher's
    kernel_id INTEGER REFERENCES kernel,
    cause TEXT NOT NULL,
    detail TEXT,
    call TEXT,  -- the call that failed, and what it returned
    code INTEGER
);

CREATE TABLE fact (
    -- What the host looked like, for `warpstat explain`.
    id INTEGER PRIMARY KEY,
    run_id INTEGER NOT NULL REFERENCES run,
    process_id INTEGER REFERENCES process, -- NULL for the launcher's
    key TEXT NOT NULL,
    value TEXT
);

CREATE TABLE metric (
    key TEXT PRIMARY KEY,
    unit TEXT,
    worse TEXT,  -- higher, lower or neither
    meaning TEXT
) WITHOUT ROWID;

CREATE VIEW launches AS
    -- Every launch, with its names filled in.
    SELECT kernel.name AS kernel, process.host, process.pid, process.rank,
           device.ordinal AS device, launch.stream,
           grid_x || 'x' || grid_y || 'x' || grid_z AS grid,
           block_x || 'x' || block_y || 'x' || block_z AS block,
           process.started_ns + launch.start_ns AS start_ns, launch.duration_ns,
           CASE timing WHEN 0 THEN 'traced' WHEN 1 THEN 'under counters' END AS timing,
           in_graph, nvtx_range.path AS nvtx_range
    FROM launch
    JOIN shape ON shape.id = launch.shape_id
    JOIN kernel ON kernel.id = shape.kernel_id
    JOIN device ON device.id = shape.device_id
    JOIN process ON process.id = device.process_id
    LEFT JOIN nvtx_range ON nvtx_range.id = launch.range_id;

CREATE VIEW shapes AS
    -- Every shape, with the id of the first that differs from it in process or device alone.
    SELECT id, kernel_id, device_id,
           min(id) OVER (PARTITION BY kernel_id, grid_x, grid_y, grid_z, block_x, block_y, block_z,
                                      dynamic_shared_bytes) AS entry,
           grid_x || 'x' || grid_y || 'x' || grid_z AS grid,
           block_x || 'x' || block_y || 'x' || block_z AS block,
           dynamic_shared_bytes, occupancy
    FROM shape;

CREATE VIEW traffic AS
    -- Each metric's mean per launch, measured before simulated. A first launch stands for itself
    -- and later samples for the rest; DRAM bytes and time use it only where there is no other.
    WITH sums AS (
        SELECT entry, metric, figure.source, max(bound) AS bound,
               sum(ordinal = 0) AS firsts, total(value * (ordinal = 0)) AS of_firsts,
               sum(coalesce(represents, weight) - (ordinal = 0)) AS laters,
               total(1.0 * value * (coalesce(represents, weight) - (ordinal = 0))) AS of_laters,
               rank() OVER (PARTITION BY entry, metric
                            ORDER BY figure.source = 'simulated') AS place
        FROM sample_figure AS figure
        JOIN sample ON sample.id = figure.sample_id
        JOIN shapes ON shapes.id = sample.shape_id
        WHERE value IS NOT NULL GROUP BY entry, metric, figure.source),
    launched AS (
        SELECT entry, sum(launches) AS launches
        FROM (SELECT shape_id, count(*) AS launches FROM launch GROUP BY shape_id)
        JOIN shapes ON shapes.id = shape_id GROUP BY entry)
    SELECT entry, metric,
           CASE WHEN laters = 0 THEN of_firsts / firsts
                WHEN metric = 'duration_ns' OR metric GLOB 'dram_*' THEN of_laters / laters
                ELSE of_laters / laters + (of_firsts - firsts * of_laters / laters)
                                          / max(coalesce(launches, 0), firsts + laters)
           END AS value,
           source, bound
    FROM sums LEFT JOIN launched USING (entry) WHERE place = 1;

CREATE VIEW kernel_summary AS
    -- A row for each kernel and shape, the most time first. Times are of traced launches alone.
    WITH times AS (
        SELECT entry, sum(launches) AS launches, sum(total_ns) AS total_ns,
               sum(total_ns) / sum(traced) AS mean_ns
        FROM (SELECT shape_id, count(*) AS launches, sum(timing = 0) AS traced,
                     sum(CASE timing WHEN 0 THEN duration_ns END) AS total_ns
              FROM launch GROUP BY shape_id)
        JOIN shapes ON shapes.id = shape_id GROUP BY entry),
    compiled AS (
        SELECT kernel_id,
               max(CASE metric WHEN 'registers' THEN value END) AS registers,
               max(CASE metric WHEN 'spill_store_bytes' THEN value END) AS spill_store_bytes,
               max(CASE metric WHEN 'spill_load_bytes' THEN value END) AS spill_load_bytes,
               max(CASE metric WHEN 'spill_store_bytes' THEN bound END) AS spill_bound
        FROM kernel_figure GROUP BY kernel_id),
    counted AS (
        SELECT entry,
               max(CASE metric WHEN 'duration_ns' THEN value END) AS under_counters_ns,
               max(CASE metric WHEN 'shared_load_conflicts' THEN value END) AS shared_load_conflicts,
               max(CASE metric WHEN 'shared_store_conflicts' THEN value END) AS shared_store_conflicts,
               max(CASE metric WHEN 'shared_load_conflicts' THEN source END) AS conflicts_source,
               max(CASE metric WHEN 'dram_read_bytes' THEN value END) AS dram_read_bytes,
               max(CASE metric WHEN 'dram_write_bytes' THEN value END) AS dram_write_bytes,
               max(CASE metric WHEN 'dram_read_bytes' THEN source END) AS dram_source
        FROM traffic GROUP BY entry)
    SELECT kernel.name AS kernel, kernel.arch, grid, block, launches, total_ns, mean_ns,
           under_counters_ns, registers, spill_store_bytes, spill_load_bytes, spill_bound,
           occupancy, shared_load_conflicts, shared_store_conflicts, conflicts_source,
           dram_read_bytes, dram_write_bytes, dram_source
    FROM kernel
    LEFT JOIN shapes ON shapes.kernel_id = kernel.id AND shapes.id = shapes.entry
    LEFT JOIN times ON times.entry = shapes.entry
    LEFT JOIN compiled ON compiled.kernel_id = kernel.id
    LEFT JOIN counted ON counted.entry = shapes.entry
    ORDER BY total_ns DESC, kernel.id, shapes.id;
