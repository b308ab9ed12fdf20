warpstat_unit_tests(warpstat_binary binary_exercise dep::cuda_headers)

# The fuzzers' seed program, in each form that the tests read.
set(seed ${PROJECT_SOURCE_DIR}/tests/fuzz/binary/seed.cu)
set(samples ${CMAKE_CURRENT_BINARY_DIR}/sample.cubin ${CMAKE_CURRENT_BINARY_DIR}/sample.fatbin)
add_custom_command(OUTPUT ${samples} DEPENDS ${seed}
    COMMAND ${WARPSTAT_NVCC} -cubin -arch=sm_90 -lineinfo ${seed} -o sample.cubin
    COMMAND ${WARPSTAT_NVCC} -fatbin -Xfatbin=-compress-all ${seed} -o sample.fatbin
            -gencode=arch=compute_80,code=sm_80 -gencode=arch=compute_80,code=sm_86
            -gencode=arch=compute_80,code=compute_80 -gencode=arch=compute_90a,code=sm_90a)
add_custom_target(binary_samples DEPENDS ${samples})
add_dependencies(unit_analysis_binary_support binary_samples)
target_compile_definitions(unit_analysis_binary_support PRIVATE SAMPLES="${CMAKE_CURRENT_BINARY_DIR}")
