# What an installation holds beside the programs, and the tarball. Everything is found relative to
# bin/warpstat, so an installation may be moved.

set(documents share/doc/warpstat)

# The man page and the completions come from the command's own option tables.
function(warpstat_generate_help form file)
    set(output ${PROJECT_BINARY_DIR}/${file})
    get_filename_component(directory ${file} DIRECTORY)
    file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/${directory})
    add_custom_command(OUTPUT ${output} COMMAND warpstat help --${form} > ${output}
                       DEPENDS warpstat VERBATIM)
    add_custom_target(help_${form} ALL DEPENDS ${output})
    install(FILES ${output} DESTINATION ${directory})
endfunction()

warpstat_generate_help(man share/man/man1/warpstat.1)
warpstat_generate_help(bash share/bash-completion/completions/warpstat)
warpstat_generate_help(zsh share/zsh/site-functions/_warpstat)

install(FILES LICENSE DESTINATION ${documents})
install(FILES README.md DESTINATION ${documents} OPTIONAL)
install(DIRECTORY docs examples DESTINATION ${documents})

if(WARPSTAT_LIBRARIES)
    install(DIRECTORY ${WARPSTAT_LIBRARIES}/licenses DESTINATION ${documents})
    # The command seeks it in the same place before and after it is installed.
    set(libutf8proc ${PROJECT_BINARY_DIR}/${WARPSTAT_PRIVATE_DIR}/libutf8proc.so.3)
    configure_file(${utf8proc_LIBRARY} ${libutf8proc} COPYONLY)
    install(FILES ${libutf8proc} DESTINATION ${WARPSTAT_PRIVATE_DIR})
    # All else is linked statically, and conda-forge's compiler adds a search path of its own.
    install(CODE [[
        foreach(file ${CMAKE_INSTALL_MANIFEST_FILES})
            if(file MATCHES "/lib/warpstat/(device/)?[^/]+$")
                file(RPATH_REMOVE FILE "$ENV{DESTDIR}${file}")
            elseif(file MATCHES "/bin/warpstat$" AND CMAKE_VERSION VERSION_GREATER_EQUAL 3.21)
                file(RPATH_SET FILE "$ENV{DESTDIR}${file}" NEW_RPATH "$ORIGIN/../lib/warpstat")
            endif()
        endforeach()
    ]])
else()
    # A compute node may lack the libelf that the login node has.
    file(REAL_PATH ${elf_LIBRARY} libelf)
    install(FILES ${libelf} DESTINATION ${WARPSTAT_PRIVATE_DIR} RENAME libelf.so.1)
    foreach(library libelf libzstd liblz4 libxxhash libsqlite3 libutf8proc)
        install(FILES /usr/share/doc/${library}-dev/copyright
                DESTINATION ${documents}/licenses/${library} OPTIONAL)
    endforeach()
endif()
# libelf's LGPL and the exception for GCC's demangler are both additions to this text.
install(FILES /usr/share/common-licenses/GPL-3 /usr/share/common-licenses/LGPL-3
        DESTINATION ${documents}/licenses OPTIONAL)

set(CPACK_GENERATOR TGZ)
set(CPACK_PACKAGE_FILE_NAME warpstat-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_STRIP_FILES ON)
include(CPack)
