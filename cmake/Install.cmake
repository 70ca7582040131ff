# The libraries that applications link, and everything that is installed or packaged.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

# One object whose hidden names are local, so that the static library too defines only tare_ names.
set(objects $<TARGET_OBJECTS:tare> $<TARGET_OBJECTS:tare_core> ${kernel_objects})
if(NOT APPLE) # its linker does this unasked
  set(localize COMMAND ${CMAKE_OBJCOPY} --localize-hidden tare.o)
endif()
add_custom_command(
  OUTPUT tare.o
  COMMAND ${CMAKE_C_COMPILER} -r -nostdlib "${objects}" -o tare.o ${localize}
  DEPENDS tare tare_core
  COMMAND_EXPAND_LISTS)
add_custom_target(tare_object DEPENDS tare.o)

foreach(kind static shared)
  string(TOUPPER ${kind} type)
  add_library(tare_${kind} ${type} tare.o)
  add_dependencies(tare_${kind} tare_object)
  set_target_properties(tare_${kind} PROPERTIES OUTPUT_NAME tare LINKER_LANGUAGE C)
  target_include_directories(tare_${kind} INTERFACE $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
endforeach()
target_link_libraries(tare_shared PRIVATE PkgConfig::libraries Threads::Threads m)
target_link_libraries(tare_static INTERFACE ${libraries_LDFLAGS} -pthread m)
set_target_properties(tare_static PROPERTIES EXPORT_NAME static)
set_target_properties(
  tare_shared PROPERTIES EXPORT_NAME tare VERSION ${PROJECT_VERSION}
                         SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/tare)
install(TARGETS tare_command)
install(TARGETS tare_static tare_shared EXPORT tare)
install(EXPORT tare NAMESPACE tare:: FILE tare-config.cmake DESTINATION ${package_folder})
write_basic_package_version_file(tare-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/tare-config-version.cmake DESTINATION ${package_folder})
install(DIRECTORY include/tare TYPE INCLUDE)

# Paths are relative to the .pc file, since --prefix may be chosen as late as the install.
file(RELATIVE_PATH pc_to_include ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig
     ${CMAKE_INSTALL_FULL_INCLUDEDIR})
list(JOIN libraries_LDFLAGS " " private_libraries)
configure_file(packaging/tare.pc.in tare.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/tare.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

install(FILES packaging/completion.bash RENAME tare
        DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(FILES README.md CHANGELOG.md LICENSE TYPE DOC)
install(DIRECTORY docs TYPE DOC)
if(NOT CMAKE_CROSSCOMPILING)
  add_custom_command(OUTPUT tare.1 COMMAND tare_command --man >tare.1 DEPENDS tare_command)
  add_custom_target(tare_manual ALL DEPENDS tare.1)
  install(FILES ${PROJECT_BINARY_DIR}/tare.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
endif()

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The tare project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Quantizes .tflite models, and explains what that cost")
set(CPACK_PACKAGE_DESCRIPTION "The tare command, and the C library with its headers.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_STRIP_FILES ON)
include(CPack)
