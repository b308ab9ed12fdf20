# cmake --build build --target bench_simulator && build/tests/bench/simulator/bench_simulator
add_compile_definitions(CUBIN_DIRECTORY="${CMAKE_CURRENT_BINARY_DIR}")
add_executable(bench_simulator EXCLUDE_FROM_ALL bench.c scalar.c)
target_link_libraries(bench_simulator PRIVATE warpstat_bridge)
set_source_files_properties(scalar.c PROPERTIES COMPILE_OPTIONS "-O2;-fno-tree-vectorize")

add_executable(bench_preparation EXCLUDE_FROM_ALL preparation.c)
target_link_libraries(bench_preparation PRIVATE warpstat_bridge)

function(benchmark_cubin target name source)
    add_custom_command(OUTPUT ${name}.cubin DEPENDS ${source}
                       COMMAND ${WARPSTAT_NVCC} -arch=sm_86 -cubin ${source} -o ${name}.cubin)
    target_sources(${target} PRIVATE ${name}.cubin)
endfunction()

foreach(case gemm_tile gemm_patch transpose_conflict transpose_padded transpose_direct)
    benchmark_cubin(bench_simulator ${case} ${PROJECT_SOURCE_DIR}/tests/hardware/${case}.cu)
endforeach()
benchmark_cubin(bench_preparation step ${CMAKE_CURRENT_SOURCE_DIR}/step.cu)
