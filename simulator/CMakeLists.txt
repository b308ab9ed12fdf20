file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
file(GLOB_RECURSE vector_sources CONFIGURE_DEPENDS *_vector.c)
list(REMOVE_ITEM sources ${vector_sources})
add_library(warpstat_simulator STATIC ${sources})
target_link_libraries(warpstat_simulator PUBLIC warpstat_isa warpstat_base m)

# Rows of registers are read as several types, and a GPU fuses only what its code fuses.
set(arithmetic -fno-strict-aliasing -ffp-contract=off -fno-math-errno)
target_compile_options(warpstat_simulator PRIVATE ${arithmetic})

# These are built once for each set of vector instructions; ops/vector_build.c chooses among them.
function(warpstat_vector_build name)
    set(target warpstat_vectors_${name})
    add_library(${target} OBJECT ${vector_sources})
    target_compile_options(${target} PRIVATE ${arithmetic} -fno-trapping-math ${ARGN})
    if(NOT WARPSTAT_SANITIZE)
        target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:-O3>)
    endif()
    target_sources(warpstat_simulator PRIVATE $<TARGET_OBJECTS:${target}>)
endfunction()

warpstat_vector_build(portable)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
    warpstat_vector_build(avx2 -DLANES_AVX2 -mavx2 -mfma -mf16c -mbmi -mbmi2 -mpopcnt -mtune=haswell)
endif()
