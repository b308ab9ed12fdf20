add_library(binary_exercise STATIC exercise.c)
target_link_libraries(binary_exercise PUBLIC warpstat_binary warpstat_bridge)

# `run`, beside this file, builds these with Clang.
foreach(parser file cubin lines)
    add_executable(fuzz_${parser} EXCLUDE_FROM_ALL target.c)
    target_compile_definitions(fuzz_${parser} PRIVATE EXERCISE=exercise_${parser})
    target_link_libraries(fuzz_${parser} PRIVATE binary_exercise -fsanitize=fuzzer)
endforeach()
