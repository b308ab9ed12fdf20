# cmake -DAPI=driver|runtime -DHEADERS=... -DSOURCES=... -DOUTPUT=stem -P entries.cmake
#
# A program must link and start whatever it calls, so each function in NVIDIA's headers that the
# sources do not define gets a stub that refuses it by name. Writes the stubs and the table of
# entries.h to stem.c, and to stem.ld the names that are aliases, such as the per-thread-stream ones.

cmake_policy(VERSION 3.20)
set(name "_*cu[A-Za-z0-9_]+")

# Sets RESULT to the last group of each match of PATTERN in FILES.
function(find_names result pattern files)
    set(found)
    foreach(file ${files})
        file(STRINGS ${file} lines REGEX "${pattern}")
        foreach(line IN LISTS lines)
            if(line MATCHES "${pattern}")
                list(APPEND found ${CMAKE_MATCH_${CMAKE_MATCH_COUNT}})
            endif()
        endforeach()
    endforeach()
    set(${result} ${found} PARENT_SCOPE)
endfunction()

find_names(defined "^(EXPORTED [^(]*[ *]|FORWARD\\()(${name})[(,]" "${SOURCES}")
find_names(declared "(^|CUDAAPI +|CUDARTAPI +)(${name}) *\\(" "${HEADERS}")
find_names(versioned "^ *#define +${name} +(${name}_v[0-9])" "${HEADERS}")
find_names(with_ptsz "^ *#define .*_API_PTSZ\\((${name})\\)" "${HEADERS}")
find_names(with_ptds "^ *#define .*_API_PTDS\\((${name})\\)" "${HEADERS}")

set(plain ${defined} ${declared} ${versioned} ${with_ptsz} ${with_ptds})
list(REMOVE_DUPLICATES plain)

# Every version of a call has a per-thread form if any has.
set(aliases)
foreach(suffix ptsz ptds)
    list(TRANSFORM with_${suffix} REPLACE "_v[0-9]$" "")
    foreach(call ${plain})
        string(REGEX REPLACE "^__|_v[0-9]$" "" stem ${call})
        if(stem IN_LIST with_${suffix} AND NOT ${call}_${suffix} IN_LIST defined)
            list(APPEND aliases ${call}_${suffix})
            set(target_of_${call}_${suffix} ${call})
        endif()
    endforeach()
endforeach()

# The first versions of these take the same arguments as the second, and some runtimes ask for them.
foreach(call cuCtxCreate cuCtxDestroy cuCtxPopCurrent cuCtxPushCurrent cuDevicePrimaryCtxRelease
        cuDevicePrimaryCtxReset cuDevicePrimaryCtxSetFlags cuEventDestroy cuLinkAddData
        cuLinkAddFile cuLinkCreate cuMemHostRegister cuStreamDestroy)
    if(${call}_v2 IN_LIST defined AND NOT call IN_LIST defined)
        list(APPEND aliases ${call})
        set(target_of_${call} ${call}_v2)
    endif()
endforeach()
list(REMOVE_ITEM plain ${aliases})

set(all ${plain} ${aliases})
list(SORT all)
foreach(call ${all})
    set(target ${call})
    if(DEFINED target_of_${call})
        set(target ${target_of_${call}})
        string(APPEND script "${call} = ${target};\n")
    endif()
    set(implemented false)
    if(target IN_LIST defined)
        set(implemented true)
    endif()
    if(call IN_LIST defined)
        string(APPEND declarations "EXPORTED void ${call}(void);\n")
    elseif(call STREQUAL target)
        string(APPEND declarations
               "EXPORTED int ${call}(void) { return ${API}_refuse(\"${call}\"); }\n")
    endif()
    string(APPEND rows "    {\"${call}\", (void (*)(void))${target}, ${implemented}},\n")
endforeach()

file(WRITE ${OUTPUT}.ld "${script}")
file(WRITE ${OUTPUT}.c "#include \"base/macros.h\"
#include \"injection/device/entries.h\"

${declarations}
static const struct entry_point entries[] = {
${rows}};

const struct entry_points ${API}_entries = {entries, COUNT_OF(entries)};
")
