cmake_minimum_required(VERSION 3.18)
project(tare VERSION 0.1.0 LANGUAGES C)

option(TARE_CORE_ONLY "Build only the parts that need no other library" OFF)
option(TARE_TESTS "Build the tests" OFF)
set(TARE_SANITIZE "" CACHE STRING "Sanitizers, such as address,undefined")
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_FLAGS_RELEASE -O2)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_definitions(_GNU_SOURCE)
# Exactness needs each float operation rounded as written.
add_compile_options(-ffp-contract=off -fno-math-errno)
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla
                    -Wno-missing-field-initializers)
if(TARE_TESTS) # a newer compiler's new warning must not stop a user's build
  add_compile_options(-Werror)
endif()
if(TARE_SANITIZE)
  add_compile_options(-O1 -g1 -fsanitize=${TARE_SANITIZE} -fno-sanitize-recover=all)
  add_link_options(-fsanitize=${TARE_SANITIZE})
endif()
include_directories(include src)
find_package(Threads REQUIRED)

function(sources_in variable)
  list(TRANSFORM ARGN REPLACE "(.+)" "src/\\1/*.c" OUTPUT_VARIABLE patterns)
  file(GLOB_RECURSE found CONFIGURE_DEPENDS ${patterns})
  set(${variable} ${found} PARENT_SCOPE)
endfunction()

sources_in(core_sources base affine graph tflite ops engine)
file(GLOB kernel_sources CONFIGURE_DEPENDS src/kernels/*.c)
set(op_families ${PROJECT_BINARY_DIR}/generated/op_families.inc)
add_custom_command(
  OUTPUT ${op_families}
  COMMAND ${CMAKE_COMMAND} -DSOURCE=${PROJECT_SOURCE_DIR}/src -DOUTPUT=${op_families} -P
          ${PROJECT_SOURCE_DIR}/cmake/OpFamilies.cmake
  DEPENDS ${core_sources})
add_library(tare_core STATIC ${core_sources} ${kernel_sources} ${op_families})
target_include_directories(tare_core PRIVATE ${PROJECT_BINARY_DIR}/generated)
set_source_files_properties(src/base/version.c PROPERTIES COMPILE_DEFINITIONS
                                                          TARE_VERSION="${PROJECT_VERSION}")
target_link_libraries(tare_core PUBLIC Threads::Threads m)
include(cmake/Kernels.cmake)

if(NOT TARE_CORE_ONLY)
  sources_in(library_sources data check analysis quantize report api)
  add_library(tare STATIC ${library_sources})
  set_target_properties(tare PROPERTIES OUTPUT_NAME tare_internal)
  target_link_libraries(tare PUBLIC tare_core)
  include(cmake/Dependencies.cmake)

  file(GLOB command_sources CONFIGURE_DEPENDS cli/*.c)
  add_executable(tare_command ${command_sources})
  set_target_properties(tare_command PROPERTIES OUTPUT_NAME tare)
  target_link_libraries(tare_command PRIVATE tare PkgConfig::popt)
  if(NOT TARE_SANITIZE)
    include(cmake/Install.cmake)
    if(SKBUILD OR TARE_TESTS)
      add_subdirectory(python)
    endif()
  endif()
endif()

if(TARE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
