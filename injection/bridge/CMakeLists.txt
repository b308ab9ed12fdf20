warpstat_library(warpstat_bridge warpstat_simulator warpstat_binary warpstat_schemas
                 warpstat_base)
