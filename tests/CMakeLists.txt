warpstat_dependency(cmocka cmocka.h cmocka)
# cmocka 2 deprecates assertions whose replacements cmocka 1 lacks.
target_compile_options(dep::cmocka INTERFACE -Wno-deprecated-declarations)
find_package(Python3 REQUIRED COMPONENTS Interpreter)

# One executable for each test_*.c of this directory; its other sources are shared by them.
function(warpstat_unit_tests)
    file(RELATIVE_PATH folder ${PROJECT_SOURCE_DIR}/tests/unit ${CMAKE_CURRENT_SOURCE_DIR})
    string(REPLACE / _ area ${folder})
    file(GLOB tests CONFIGURE_DEPENDS test_*.c)
    file(GLOB support CONFIGURE_DEPENDS *.c)
    list(REMOVE_ITEM support ${tests})
    add_library(unit_${area}_support STATIC ${support} ${PROJECT_SOURCE_DIR}/tests/unit/unit.c)
    target_link_libraries(unit_${area}_support PUBLIC ${ARGN} warpstat_base dep::cmocka)
    add_custom_target(unit_${area})
    foreach(source ${tests})
        get_filename_component(name ${source} NAME_WE)
        add_executable(${area}_${name} ${source})
        target_link_libraries(${area}_${name} PRIVATE unit_${area}_support)
        add_dependencies(unit_${area} ${area}_${name})
        add_test(NAME unit/${folder}/${name} COMMAND ${area}_${name}
                 WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
        set_tests_properties(unit/${folder}/${name} PROPERTIES TIMEOUT 600 LABELS sanitize)
    endforeach()
endfunction()

file(GLOB parts CONFIGURE_DEPENDS */CMakeLists.txt unit/*/CMakeLists.txt unit/*/*/CMakeLists.txt
     bench/*/CMakeLists.txt fuzz/*/CMakeLists.txt)
foreach(part ${parts})
    get_filename_component(directory ${part} DIRECTORY)
    add_subdirectory(${directory})
endforeach()

file(GLOB suites CONFIGURE_DEPENDS end_to_end/test_*.py)
foreach(suite ${suites})
    get_filename_component(name ${suite} NAME_WE)
    add_test(NAME end_to_end/${name} COMMAND Python3::Interpreter run_suite.py ${name}
             WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/end_to_end)
    set_tests_properties(end_to_end/${name} PROPERTIES
                         TIMEOUT 1500 ENVIRONMENT WARPSTAT_BUILD=${PROJECT_BINARY_DIR})
endforeach()

# The other suites preload our libraries, and a sanitized one cannot go into a plain program.
foreach(name compatibility diff doctor doctor_installation doctor_permissions help options report)
    set_tests_properties(end_to_end/test_${name} PROPERTIES LABELS sanitize)
endforeach()
