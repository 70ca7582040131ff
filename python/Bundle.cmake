# Copies the libraries that `binary` loads to `destination`, each under the name that it asks for.
file(GET_RUNTIME_DEPENDENCIES LIBRARIES ${binary} RESOLVED_DEPENDENCIES_VAR libraries
     PRE_EXCLUDE_REGEXES "^ld-" "^lib(c|m|dl|rt|pthread)\\.")
foreach(library ${libraries})
  get_filename_component(name ${library} NAME)
  configure_file(${library} ${destination}/${name} COPYONLY)
endforeach()
