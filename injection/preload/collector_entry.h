/* What libwarpstat.so calls in libwarpstat-collector.so, which it loads on demand. */
#pragma once

/* From the driver's InitializeInjection: once in a process, and again in a forked child. */
void warpstat_collector_inject(void);

/* From NVTX's InitializeInjectionNvtx2, with its argument and result. May come first. */
int warpstat_collector_inject_nvtx(const void *(*get_export_table)(unsigned id));

/* The same from InitializeInjectionNvtxExtension. */
int warpstat_collector_inject_nvtx_extension(void *module_info);
