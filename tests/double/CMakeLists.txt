# The test double, in build/double/. It is never installed.

set(folder ${PROJECT_BINARY_DIR}/double)

find_library(WARPSTAT_REAL_CUPTI NAMES cupti libcupti.so.13 # wheels have only the second
             HINTS ${cupti.h_INCLUDE}/.. PATH_SUFFIXES lib lib64 REQUIRED)
get_filename_component(real_cupti ${WARPSTAT_REAL_CUPTI} REALPATH)
get_filename_component(real_cupti_folder ${real_cupti} DIRECTORY)

# CALL(name) for each driver call that has a callback identifier.
file(STRINGS ${cupti.h_INCLUDE}/cupti_driver_cbid.h calls REGEX "CUPTI_DRIVER_TRACE_CBID_cu")
list(TRANSFORM calls REPLACE ".*CUPTI_DRIVER_TRACE_CBID_([A-Za-z0-9_]+).*" "CALL(\\1)")
list(JOIN calls "\n" calls)
file(CONFIGURE OUTPUT driver_calls.def CONTENT "${calls}\n")

add_library(double_common OBJECT common/behaviours.c common/journal.c)
add_custom_target(double)

# Exports the symbols that match EXPORTS, under the symbol version VERSION if there is one.
function(double_library name file)
    cmake_parse_arguments(PARSE_ARGV 2 arg "" "VERSION" "EXPORTS;SOURCES;LINK")
    get_filename_component(path ${folder}/${file} DIRECTORY)
    get_filename_component(file ${file} NAME)
    file(CONFIGURE OUTPUT ${name}.map CONTENT "${arg_VERSION} { global: ${arg_EXPORTS}; local: *; };\n")
    add_library(${name} SHARED ${arg_SOURCES})
    target_link_libraries(${name} PRIVATE double_common warpstat_base dep::cuda_headers ${arg_LINK})
    target_link_options(${name} PRIVATE LINKER:-Bsymbolic LINKER:-z,nodelete LINKER:-z,defs
                        LINKER:--version-script=${CMAKE_CURRENT_BINARY_DIR}/${name}.map)
    set_target_properties(${name} PROPERTIES
                          PREFIX "" OUTPUT_NAME ${file} SUFFIX "" LIBRARY_OUTPUT_DIRECTORY ${path})
    add_dependencies(double ${name})
endfunction()

double_library(double_cuda libcuda.so.1 EXPORTS cu[A-Z]* double_* LINK warpstat_driver
               SOURCES driver/audit.c driver/calls.c driver/injection.c driver/owner.c driver/work.c)
target_include_directories(double_cuda PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
file(MAKE_DIRECTORY ${folder})
file(CREATE_LINK libcuda.so.1 ${folder}/libcuda.so SYMBOLIC)

double_library(double_cudart libcudart.so.13 VERSION libcudart.so.13 EXPORTS cuda* __cuda*
               SOURCES runtime.c LINK warpstat_runtime double_cuda)
double_library(double_nvml libnvidia-ml.so.1 EXPORTS nvml* SOURCES nvml.c LINK double_cuda)

add_library(double_cupti_parts OBJECT cupti/activity.c cupti/buffers.c cupti/callbacks.c
            cupti/clients.c cupti/host.c cupti/library.c cupti/quick_host.c cupti/ranges.c)
target_link_libraries(double_cupti_parts PUBLIC dep::cuda_headers m)
target_include_directories(double_cupti_parts PRIVATE ${PROJECT_SOURCE_DIR}/injection/collector/compat)
target_compile_definitions(double_cupti_parts PRIVATE CUPTI_LIB REAL_CUPTI="${real_cupti}"
                           REAL_CUPTI_DIRECTORY="${real_cupti_folder}")

double_library(double_cupti libcupti.so.13 VERSION libcupti.so.13 EXPORTS cupti*
               SOURCES cupti/version.c LINK double_cupti_parts double_cuda)
target_compile_definitions(double_cupti PRIVATE BUILT_AS_VERSION=130001)

double_library(double_cupti_12_4 cupti-12.4/libcupti.so.12
               EXPORTS cuptiActivity* cuptiDevice* cuptiEnable* cuptiGet* cuptiFinalize cupti*ubscribe
                       cuptiProfiler[DGI]*
               SOURCES cupti/version.c LINK double_cupti_parts double_cuda)
target_compile_definitions(double_cupti_12_4 PRIVATE BUILT_AS_VERSION=22)

# In a folder of its own, since every library beside an injected one counts as the tool.
add_library(double_client MODULE client.c)
target_link_libraries(double_client PRIVATE double_cupti double_cuda dep::cuda_headers Threads::Threads)
target_include_directories(double_client PRIVATE ${PROJECT_SOURCE_DIR}/injection/collector/compat)
set_target_properties(double_client PROPERTIES
                      C_VISIBILITY_PRESET default LIBRARY_OUTPUT_DIRECTORY ${folder}/client)
target_compile_options(double_client PRIVATE -fno-optimize-sibling-calls)
add_dependencies(double double_client)
