warpstat_unit_tests(warpstat_bridge fuzz_sass_target)

foreach(arch 80 120)
    add_custom_command(OUTPUT kernels.${arch}.cubin DEPENDS kernels.cu
        COMMAND ${WARPSTAT_NVCC} -cubin -arch=sm_${arch} -lineinfo
                ${CMAKE_CURRENT_SOURCE_DIR}/kernels.cu -o kernels.${arch}.cubin)
    target_sources(unit_simulator_sass_support PRIVATE kernels.${arch}.cubin)
endforeach()
target_compile_definitions(unit_simulator_sass_support PUBLIC CUBINS="${CMAKE_CURRENT_BINARY_DIR}")
