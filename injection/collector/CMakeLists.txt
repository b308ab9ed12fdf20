file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
list(FILTER sources EXCLUDE REGEX "/collector/(entry|probe/main)\\.c$")
add_library(warpstat_collector STATIC ${sources})
target_include_directories(warpstat_collector PUBLIC compat)
target_link_libraries(warpstat_collector PUBLIC warpstat_shadow warpstat_system)

warpstat_injected(collector OUTPUT warpstat-collector EXPORTS exports.map SOURCES entry.c
                  LINK warpstat_collector)

add_executable(probe probe/main.c)
target_link_libraries(probe PRIVATE warpstat_collector)
set_target_properties(probe PROPERTIES
    OUTPUT_NAME warpstat-probe
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${WARPSTAT_PRIVATE_DIR})
install(TARGETS probe RUNTIME DESTINATION ${WARPSTAT_PRIVATE_DIR})
