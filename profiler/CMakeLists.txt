file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
list(FILTER sources EXCLUDE REGEX "/profiler/main\\.c$")
add_library(warpstat_profiler STATIC ${sources})
target_link_libraries(warpstat_profiler PUBLIC
    warpstat_profile warpstat_binary warpstat_system warpstat_schemas dep::utf8proc)

# An asset such as formats/page.css becomes `const char page_css[]`.
file(GLOB_RECURSE assets CONFIGURE_DEPENDS *.css *.js *.html *.ptx)
foreach(asset ${assets})
    get_filename_component(name ${asset} NAME)
    string(MAKE_C_IDENTIFIER ${name} symbol)
    warpstat_embed(warpstat_profiler ${symbol} ${asset})
endforeach()

add_executable(warpstat main.c)
target_link_libraries(warpstat PRIVATE warpstat_profiler)
set_target_properties(warpstat PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin
    INSTALL_RPATH "$ORIGIN/../${WARPSTAT_PRIVATE_DIR}")
install(TARGETS warpstat RUNTIME DESTINATION bin)
