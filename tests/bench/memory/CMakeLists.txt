add_executable(many-kernels EXCLUDE_FROM_ALL many_kernels.c)
target_link_libraries(many-kernels PRIVATE double_cuda dep::cuda_headers)

add_custom_target(bench_memory
    COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/run.py ${PROJECT_BINARY_DIR}
    DEPENDS many-kernels warpstat warpstat_preload warpstat_device collector probe double USES_TERMINAL)
