warpstat_library(warpstat_binary warpstat_base warpstat_isa warpstat_schemas dep::elf dep::zstd dep::lz4
                 dep::demangler)
