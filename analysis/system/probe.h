/*
 * Files only predict, so a child process tries the driver and CUPTI for real, where a crash or a
 * hang does no harm.
 *
 * `warpstat-probe [--cupti PATH] [--device N] [--subscribe-only]` prints KEY=VALUE lines, each
 * flushed, and stops at its first failure. Each becomes the fact probe.KEY:
 *
 *   step                  the call about to be made, so that a crash or a hang names it
 *   failed.call, .code    as diagnose_failure takes them; failed.detail is free text
 *   driver.library        the libcuda that was loaded
 *   driver.cuda           from cuDriverGetVersion
 *   devices               how many, once cuInit has succeeded
 *   device.N.name, .arch  "NVIDIA L4", "sm_89"
 *   device.N.mps, .dma_buf, .integrated, .mig       0 or 1
 *   cupti.version         from cuptiGetVersion
 *   subscribed            "ok" once callbacks and records are enabled
 *   tracing               "ok" once a kernel's activity record has arrived
 *   correlation           "ok", or "absent" if that record lacked its launch's id
 *   plain_flush           "ok", or "held" if only a forced flush brought it
 *   under_counters.record, .plain_flush             "timed", "untimed" or "none"; and as above
 *   support.FIELD         cuptiProfilerDeviceSupported's verdicts, 0 to 3: architecture, sli, vgpu,
 *                         confidential, cmp, wsl, sku
 *   dram                  "ok", or "absent" on a chip without DRAM metrics
 *   counters              "ok" once a kernel's counters have been read
 */
#pragma once

#include "analysis/system/diagnosis.h"

/*
 * Runs the probe with warpstat's injection turned off in it, and adds its facts. A crash or a hang
 * becomes a failure of the last step. `cupti` may be NULL. True when counters were read.
 */
bool probe_run(struct facts *facts, const char *cupti, int device, int64_t limit_ns);

/* The same as far as subscribing, for which no context is made on any device. */
void probe_subscribe(struct facts *facts, const char *cupti, int64_t limit_ns);

/* Why probe_run returned false. */
struct diagnosis diagnose_probe(const struct facts *facts, struct arena *arena);
