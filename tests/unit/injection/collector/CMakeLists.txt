warpstat_unit_tests(warpstat_collector)

add_executable(ask-cupti tools/ask_cupti.c)
target_link_libraries(ask-cupti PRIVATE warpstat_collector)

# The collector and the recorder again, under ThreadSanitizer, for test_thread_safety.py.
include(CheckLinkerFlag)
check_linker_flag(C -fsanitize=thread HAS_THREAD_SANITIZER)
if(HAS_THREAD_SANITIZER AND NOT WARPSTAT_SANITIZE)
    set(root ${PROJECT_SOURCE_DIR})
    add_library(collector-tsan SHARED tools/for_tsan.c ${root}/injection/collector/entry.c
                ${root}/base/arena.c ${root}/base/map.c)
    foreach(part collector shadow gpu recorder)
        get_target_property(sources warpstat_${part} SOURCES)
        target_sources(collector-tsan PRIVATE ${sources})
    endforeach()
    target_link_libraries(collector-tsan PRIVATE warpstat_collector)
    target_compile_options(collector-tsan PRIVATE -fsanitize=thread -O0 -g1)
    target_link_options(collector-tsan PRIVATE -fsanitize=thread LINKER:--exclude-libs,ALL
                        LINKER:--wrap=cupti_would_meet_sanitizer LINKER:--wrap=probe_run
                        LINKER:--wrap=probe_subscribe)
endif()
