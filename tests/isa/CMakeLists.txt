add_executable(isa-print print.c)
target_link_libraries(isa-print PRIVATE warpstat_isa)

add_executable(isa-survey survey.c)
target_link_libraries(isa-survey PRIVATE warpstat_bridge)
