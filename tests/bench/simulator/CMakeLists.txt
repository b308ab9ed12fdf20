# cmake --build build --target bench_simulator && build/tests/bench/simulator/bench_simulator
add_executable(bench_simulator EXCLUDE_FROM_ALL bench.c scalar.c)
target_link_libraries(bench_simulator PRIVATE warpstat_bridge)
target_compile_definitions(bench_simulator PRIVATE CUBIN_DIRECTORY="${CMAKE_CURRENT_BINARY_DIR}")
set_source_files_properties(scalar.c PROPERTIES COMPILE_OPTIONS "-O2;-fno-tree-vectorize")

add_executable(bench_preparation EXCLUDE_FROM_ALL preparation.c)
target_link_libraries(bench_preparation PRIVATE warpstat_bridge)

function(benchmark_cubin target name source)
    add_custom_command(OUTPUT ${name}.cubin DEPENDS ${source}
                       COMMAND ${WARPSTAT_NVCC} -arch=sm_86 -cubin ${ARGN} ${source} -o ${name}.cubin)
    target_sources(${target} PRIVATE ${name}.cubin)
endfunction()

foreach(case gemm_tile gemm_patch transpose_conflict transpose_padded transpose_direct)
    benchmark_cubin(bench_simulator ${case} ${PROJECT_SOURCE_DIR}/tests/hardware/${case}.cu)
endforeach()

set(step [[
    {
        mad.lo.u32 at, at, 2654435761, 1;
        mad.wide.u32 address, at, 4, base;
        ld.global.f32 value, [address];
        setp.le.f32 p, value, sum;
        @p bra done;
        div.rn.f32 sum, sum, value;
        and.b32 trips, at, 7;
    again:
        .pragma "nounroll";
        st.volatile.global.f32 [address], sum;
        sub.s32 trips, trips, 1;
        setp.gt.s32 p, trips, 0;
        @p bra again;
    done:
    }
]])
foreach(count 30 120 480 1900 7500)
    string(REPEAT "${step}" ${count} steps)
    configure_file(long.ptx.in long_${count}.ptx)
    benchmark_cubin(bench_preparation long_${count} ${CMAKE_CURRENT_BINARY_DIR}/long_${count}.ptx
                    -Xptxas=-O1)
endforeach()
