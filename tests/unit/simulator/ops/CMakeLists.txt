# The references round under fesetround, and must not be fused.
add_compile_options(-frounding-math -ffp-contract=off)
warpstat_unit_tests(warpstat_bridge)
get_filename_component(toolkit_programs ${WARPSTAT_NVCC} DIRECTORY)
target_compile_definitions(unit_simulator_ops_support PRIVATE PTXAS="${toolkit_programs}/ptxas")
