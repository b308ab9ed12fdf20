cmake_minimum_required(VERSION 3.20)
project(warpstat VERSION 0.1.0 LANGUAGES C)

option(WARPSTAT_WERROR "Treat compiler warnings as errors" OFF)
option(WARPSTAT_TESTS "Build the tests and the test double" ON)
set(WARPSTAT_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

include(cmake/Targets.cmake)
include(cmake/Dependencies.cmake)

# The build tree has the layout of an installation, so the same search path serves both. CMake's
# own would be padded with empty entries, which mean the current directory.
set(CMAKE_BUILD_WITH_INSTALL_RPATH ON)
foreach(part base isa schemas simulator analysis/binary analysis/system analysis/profile
        injection/preload injection/recorder injection/bridge injection/gpu injection/shadow
        injection/collector injection/device profiler)
    add_subdirectory(${part})
endforeach()
set(CMAKE_BUILD_WITH_INSTALL_RPATH OFF)

if(WARPSTAT_TESTS)
    enable_testing()
    add_subdirectory(tests)
endif()
include(cmake/Package.cmake)
