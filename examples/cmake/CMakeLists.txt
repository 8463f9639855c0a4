# Plans a model as part of the build, and links it into a program for this machine:
#
#   cmake -B build && cmake --build build && build/classify ../digit_7.raw

cmake_minimum_required(VERSION 3.18)
project(classify C)

set(MODEL ../digits.tflite CACHE STRING "The model")
set(ARENA 16k CACHE STRING "Its budget")

execute_process(COMMAND plan --cmake-dir OUTPUT_VARIABLE arenaplan_DIR OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(arenaplan REQUIRED)

arenaplan_add_model(model MODELS "${MODEL}" ARENA ${ARENA})

add_executable(classify main.c)
target_link_libraries(classify PRIVATE model)
