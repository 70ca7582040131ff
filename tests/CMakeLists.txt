# Drivers expose the core to the Python tests; unit tests are cmocka programs.
file(GLOB drivers CONFIGURE_DEPENDS drivers/*.c)
foreach(source ${drivers})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE tare_core)
endforeach()

if(NOT TARE_CORE_ONLY)
  file(GLOB library_drivers CONFIGURE_DEPENDS drivers/library/*.c)
  foreach(source ${library_drivers})
    get_filename_component(name ${source} NAME_WE)
    add_executable(${name} ${source})
    target_link_libraries(${name} PRIVATE tare)
  endforeach()

  add_subdirectory(fuzz)

  pkg_check_modules(cmocka REQUIRED IMPORTED_TARGET cmocka)
  file(GLOB units CONFIGURE_DEPENDS unit/test_*.c)
  foreach(source ${units})
    get_filename_component(name ${source} NAME_WE)
    add_executable(${name} ${source})
    target_link_libraries(${name} PRIVATE tare PkgConfig::cmocka)
    target_compile_definitions(${name} PRIVATE DEMO_FOLDER="${PROJECT_SOURCE_DIR}/demo")
    add_test(NAME ${name} COMMAND ${name})
  endforeach()
endif()

# These are compiled elsewhere; the targets tell clang-tidy how.
add_library(peak OBJECT EXCLUDE_FROM_ALL ../bench/peak.c)
target_compile_options(peak PRIVATE ${avx2})
add_library(examples OBJECT EXCLUDE_FROM_ALL ../examples/classify.c ../examples/quantize.c)
