# What scripts/gpu-check needs on a machine without development packages.

add_executable(gpu-query query.c)
target_link_libraries(gpu-query PRIVATE dep::sqlite)

add_library(minimal-client SHARED minimal_client.c)
target_link_libraries(minimal-client PRIVATE warpstat_collector)

file(GLOB experiments CONFIGURE_DEPENDS experiments/*.c)
add_executable(gpu-experiment ${experiments})
target_link_libraries(gpu-experiment PRIVATE warpstat_collector)
