# Run at build time: lists every OP_FAMILY in the source, so that a new one is named only once.
file(GLOB_RECURSE sources ${SOURCE}/*.c)
foreach(source ${sources})
  file(STRINGS ${source} lines REGEX "^OP_FAMILY\\(")
  if(lines MATCHES "^OP_FAMILY\\(([a-z0-9_]+),")
    string(APPEND families "FAMILY(${CMAKE_MATCH_1})\n")
  endif()
endforeach()
file(CONFIGURE OUTPUT ${OUTPUT} CONTENT "${families}")
