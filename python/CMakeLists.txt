# Lays the package out in the build tree, where the tests import it, and installs it for a wheel.
set(package ${CMAKE_CURRENT_BINARY_DIR}/tare)
file(GLOB modules CONFIGURE_DEPENDS tare/*.py tare/py.typed)
foreach(module ${modules})
  get_filename_component(name ${module} NAME)
  configure_file(${module} tare/${name} COPYONLY)
endforeach()

set_source_files_properties(${PROJECT_BINARY_DIR}/tare.o PROPERTIES GENERATED ON)
add_library(tare_python MODULE throttle.c ${PROJECT_BINARY_DIR}/tare.o)
add_dependencies(tare_python tare_object)
target_link_libraries(tare_python PRIVATE PkgConfig::libraries Threads::Threads m)
set_target_properties(tare_python PROPERTIES OUTPUT_NAME tare LIBRARY_OUTPUT_DIRECTORY ${package})

# cffi reads the library's own headers, so Python declares no function or struct again.
file(GLOB headers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/include/tare/*.h)
set(empty ${CMAKE_CURRENT_BINARY_DIR}/empty_headers) # cffi already knows the standard types
foreach(name stdbool stddef stdint)
  file(WRITE ${empty}/${name}.h "")
endforeach()
add_custom_command(
  OUTPUT ${package}/declarations.h
  COMMAND ${CMAKE_C_COMPILER} -E -P -I${empty} -I${PROJECT_SOURCE_DIR}/include "-D__attribute__(x)="
          ${CMAKE_CURRENT_SOURCE_DIR}/throttle.h -o ${package}/declarations.h
  DEPENDS ${headers} throttle.h
  VERBATIM)
target_sources(tare_python PRIVATE ${package}/declarations.h)

if(NOT SKBUILD)
  return()
endif()
install(TARGETS tare_python DESTINATION tare COMPONENT python)
install(FILES ${package}/declarations.h DESTINATION tare COMPONENT python)
install(TARGETS tare_command DESTINATION ${SKBUILD_SCRIPTS_DIR} COMPONENT python)

# Installs all that a target loads but the C library, at `path` from it. Unlike a RUNPATH, an RPATH
# also serves the libraries that those load.
function(bundle_libraries target destination path)
  set_target_properties(${target} PROPERTIES INSTALL_RPATH $ORIGIN/${path})
  set_property(TARGET ${target} APPEND PROPERTY LINK_OPTIONS LINKER:--disable-new-dtags)
  install(CODE "set(binary \"$<TARGET_FILE:${target}>\")
                set(destination \"${destination}\")
                include(\"${CMAKE_CURRENT_SOURCE_DIR}/Bundle.cmake\")" COMPONENT python)
endfunction()

if(CMAKE_SYSTEM_NAME STREQUAL Linux)
  bundle_libraries(tare_python \${CMAKE_INSTALL_PREFIX}/tare/libraries libraries)
  bundle_libraries(tare_command ${SKBUILD_DATA_DIR}/lib/tare ../lib/tare)
endif()
