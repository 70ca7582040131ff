# Builds against an installed tare: cmake -S examples -B out -DCMAKE_PREFIX_PATH=PREFIX
cmake_minimum_required(VERSION 3.18)
project(tare_examples C)
find_package(tare 0.1 REQUIRED)

add_executable(quantize quantize.c)
target_link_libraries(quantize tare::tare)

add_executable(classify classify.c)
target_link_libraries(classify tare::static)
