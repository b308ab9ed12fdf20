# The mutation test in tests/unit/simulator/sass drives this too.
add_library(fuzz_sass_target STATIC fuzz_sass.c ../launch.c)
target_link_libraries(fuzz_sass_target PUBLIC warpstat_simulator)

if(WARPSTAT_SANITIZE MATCHES fuzzer-no-link)
    add_executable(fuzz_sass EXCLUDE_FROM_ALL fuzz_sass.c ../launch.c)
    target_link_libraries(fuzz_sass PRIVATE warpstat_simulator)
    target_link_options(fuzz_sass PRIVATE -fsanitize=fuzzer)
endif()
