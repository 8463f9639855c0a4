# Runs the command after `--`, with the `--cpu` that PROBE names: the object that processor.c was compiled to.

cmake_policy(VERSION 3.18...3.31)

file(STRINGS "${PROBE}" found REGEX "arenaplan-cpu")
if(NOT found MATCHES "arenaplan-cpu\\[([a-z0-9-]+)\\]")
  message(FATAL_ERROR "the compiler did not tell its processor; give arenaplan_add_model a CPU")
endif()
set(cpu "${CMAKE_MATCH_1}")

math(EXPR last "${CMAKE_ARGC} - 1")
foreach(number RANGE ${last})
  list(APPEND words "${CMAKE_ARGV${number}}")
endforeach()
list(FIND words "--" dashes)
math(EXPR first "${dashes} + 1")
list(SUBLIST words ${first} -1 command)

execute_process(COMMAND ${command} --cpu "${cpu}" RESULT_VARIABLE status)
if(status)
  message(FATAL_ERROR "plan exited with ${status}")
endif()
