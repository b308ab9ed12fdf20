# The mutation test in tests/unit/simulator/ptx drives this too.
add_library(fuzz_ptx_target STATIC fuzz_ptx.c ../launch.c)
target_link_libraries(fuzz_ptx_target PUBLIC warpstat_simulator)

if(WARPSTAT_SANITIZE MATCHES fuzzer-no-link)
    add_executable(fuzz_ptx EXCLUDE_FROM_ALL fuzz_ptx.c ../launch.c)
    target_link_libraries(fuzz_ptx PRIVATE warpstat_simulator)
    target_link_options(fuzz_ptx PRIVATE -fsanitize=fuzzer)
endif()
