# Third-party libraries, as the targets dep::NAME.
#
# They are linked statically, so that a program's own SQLite or zstd and ours never bind to each
# other. The exceptions are a distribution's libelf, whose archive is not position-independent, and
# conda-forge's utf8proc, which has no archive and which only the command uses.

find_package(Threads REQUIRED)

set(WARPSTAT_LIBRARIES "$ENV{WARPSTAT_LIBRARIES}" CACHE PATH
    "A prefix made by `scripts/setup --libraries`, to use in place of the system's libraries")
set(WARPSTAT_FETCH OFF CACHE STRING
    "Fetch that prefix from conda-forge: OFF, ON (unless Debian's are installed) or ALWAYS")

# pip builds without scripts/build, so it has setup fetch what the system lacks.
if(WARPSTAT_FETCH AND NOT WARPSTAT_LIBRARIES)
    if(WARPSTAT_FETCH STREQUAL ALWAYS)
        set(private --private)
    endif()
    execute_process(COMMAND ${CMAKE_COMMAND} -E env WARPSTAT_DEPS=${PROJECT_BINARY_DIR}/deps
                    PYTHON=${Python_EXECUTABLE} bash ${PROJECT_SOURCE_DIR}/scripts/setup
                    --libraries ${private} COMMAND_ERROR_IS_FATAL ANY)
    if(EXISTS ${PROJECT_BINARY_DIR}/deps/libraries)
        set(WARPSTAT_LIBRARIES ${PROJECT_BINARY_DIR}/deps/libraries CACHE PATH "" FORCE)
    endif()
endif()

# Given no library, it is a header alone.
function(warpstat_dependency name header)
    if(WARPSTAT_LIBRARIES)
        set(where NO_DEFAULT_PATH PATHS ${WARPSTAT_LIBRARIES} PATH_SUFFIXES include lib)
    endif()
    add_library(dep::${name} INTERFACE IMPORTED GLOBAL)
    find_path(${name}_INCLUDE ${header} REQUIRED ${where})
    target_include_directories(dep::${name} INTERFACE ${${name}_INCLUDE})
    if(ARGN)
        find_library(${name}_LIBRARY NAMES ${ARGN} REQUIRED ${where})
        target_link_libraries(dep::${name} INTERFACE ${${name}_LIBRARY})
    endif()
endfunction()

warpstat_dependency(sqlite sqlite3.h libsqlite3.a)
target_link_libraries(dep::sqlite INTERFACE Threads::Threads m ${CMAKE_DL_LIBS})
warpstat_dependency(zstd zstd.h libzstd.a)
warpstat_dependency(lz4 lz4.h liblz4.a)
warpstat_dependency(xxhash xxhash.h)
if(WARPSTAT_LIBRARIES)
    warpstat_dependency(zlib zlib.h libz.a)
    warpstat_dependency(elf libelf.h libelf.a)
    target_link_libraries(dep::elf INTERFACE dep::zlib)
    warpstat_dependency(utf8proc utf8proc.h utf8proc)
else()
    warpstat_dependency(utf8proc utf8proc.h libutf8proc.a)
    warpstat_dependency(elf libelf.h elf)
endif()

# GCC's own demangler, __cxa_demangle, is plain C inside libsupc++.
add_library(dep::demangler INTERFACE IMPORTED GLOBAL)
target_link_libraries(dep::demangler INTERFACE -l:libsupc++.a)

# NVIDIA's headers only: its libraries are loaded at run time. They come from NVIDIA's wheels when
# pip is building, and otherwise from the toolkit.
find_program(WARPSTAT_NVCC nvcc HINTS ENV CUDA_HOME ENV CUDA_PATH /usr/local/cuda PATH_SUFFIXES bin)
get_filename_component(toolkit "${WARPSTAT_NVCC}/../.." ABSOLUTE)
if(SKBUILD)
    execute_process(COMMAND ${Python_EXECUTABLE} -c
                    "import nvidia; print(*(path + '/cu13' for path in nvidia.__path__), sep=';')"
                    OUTPUT_VARIABLE wheels OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
endif()
add_library(dep::cuda_headers INTERFACE IMPORTED GLOBAL)
foreach(header cuda.h cupti.h nvtx3/nvToolsExt.h)
    find_path(${header}_INCLUDE ${header} HINTS ${wheels} ${toolkit} PATH_SUFFIXES include
              targets/${CMAKE_SYSTEM_PROCESSOR}-linux/include targets/sbsa-linux/include
              extras/CUPTI/include)
    if(NOT ${header}_INCLUDE)
        message(FATAL_ERROR "Not found: ${header}. Set CUDA_HOME to a CUDA 13 toolkit, or use "
                            "scripts/build, which installs one without root.")
    endif()
    target_include_directories(dep::cuda_headers INTERFACE ${${header}_INCLUDE})
endforeach()
