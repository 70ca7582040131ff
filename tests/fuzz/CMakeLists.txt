# Each fuzz_NAME.c is a target. scripts/fuzz links it with libFuzzer; any other build links it with
# replay.c, which makes the same mutations from a fixed seed.
add_library(fuzzing STATIC fuzz.c mutate_fields.c mutate_graph.c mutate_model.c ration.c trial.c)
target_link_libraries(fuzzing PUBLIC tare)
target_link_options(fuzzing INTERFACE LINKER:--wrap=malloc,--wrap=calloc,--wrap=realloc)
add_library(replay OBJECT replay.c)

file(GLOB targets CONFIGURE_DEPENDS fuzz_*.c)
foreach(source ${targets})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE fuzzing)
  if(TARE_SANITIZE MATCHES fuzzer)
    target_link_options(${name} PRIVATE -fsanitize=fuzzer)
  else()
    target_link_libraries(${name} PRIVATE replay)
  endif()
endforeach()

add_executable(starve starve.c)
target_link_libraries(starve PRIVATE fuzzing)
