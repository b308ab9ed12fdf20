# An API as a library of objects, with a stub for each function in HEADERS that it lacks.
function(warpstat_api api)
    file(GLOB sources CONFIGURE_DEPENDS ${api}/*.c)
    list(TRANSFORM ARGN PREPEND ${cuda.h_INCLUDE}/ OUTPUT_VARIABLE headers)
    set(output ${CMAKE_CURRENT_BINARY_DIR}/${api}_entries)
    add_custom_command(OUTPUT ${output}.c ${output}.ld
        COMMAND ${CMAKE_COMMAND} -DAPI=${api} "-DHEADERS=${headers}" "-DSOURCES=${sources}"
                -DOUTPUT=${output} -P ${CMAKE_CURRENT_SOURCE_DIR}/entries.cmake
        DEPENDS entries.cmake ${sources} ${headers} VERBATIM)
    add_library(warpstat_${api} OBJECT ${sources} ${output}.c)
    target_link_libraries(warpstat_${api} PUBLIC warpstat_cuda_errors warpstat_base dep::cuda_headers)
    target_link_options(warpstat_${api} INTERFACE ${output}.ld)
    target_compile_options(warpstat_${api} PRIVATE -Wno-deprecated-declarations)
endfunction()

add_library(warpstat_cuda_errors STATIC errors.c)
warpstat_api(driver cuda.h cudaEGL.h cudaGL.h cudaVDPAU.h)
target_link_libraries(warpstat_driver PUBLIC warpstat_bridge ${CMAKE_DL_LIBS})
warpstat_api(runtime cuda_runtime_api.h cuda_egl_interop.h cuda_gl_interop.h cuda_vdpau_interop.h)

file(GLOB sources CONFIGURE_DEPENDS blas/*.c profiling/*.c)
warpstat_injected(warpstat_device OUTPUT cuda FOLDER device EXPORTS exports.map SOURCES ${sources}
                  LINK warpstat_driver warpstat_runtime warpstat_recorder m)
set_target_properties(warpstat_device PROPERTIES SUFFIX .so.1)
set_source_files_properties(profiling/open.c PROPERTIES COMPILE_OPTIONS "-O2;-fno-sanitize=all") # tail call
