# arenaplan_add_model(<name> MODELS <file>... [ARENA <size>...] [FLASH <size>] [CPU <cpu>] [OPTIONS <option of plan>...])
#
# Adds the static library <name>, with the header <name>.h. The models are planned during the build, and again whenever
# one of them or an option changes. A plan that is over its budget fails the build with its report.
# Without CPU, the plan is for the processor that the library is compiled for.

cmake_policy(VERSION 3.18...3.31)

find_program(ARENAPLAN_COMMAND plan REQUIRED NO_CMAKE_FIND_ROOT_PATH DOC "arenaplan's command")

function(arenaplan_add_model name)
  cmake_parse_arguments(PARSE_ARGV 1 given "" "FLASH;CPU" "ARENA;MODELS;OPTIONS")
  if(NOT DEFINED given_MODELS OR DEFINED given_UNPARSED_ARGUMENTS OR DEFINED given_KEYWORDS_MISSING_VALUES)
    message(FATAL_ERROR
      "usage: arenaplan_add_model(<name> MODELS <file>... [ARENA <size>...] [FLASH <size>] [CPU <cpu>] [OPTIONS ...])")
  endif()

  set(models "")
  foreach(model IN LISTS given_MODELS)
    get_filename_component(model "${model}" ABSOLUTE)
    list(APPEND models "${model}")
  endforeach()
  foreach(arena IN LISTS given_ARENA)
    list(APPEND given_OPTIONS --arena "${arena}")
  endforeach()
  if(DEFINED given_FLASH)
    list(APPEND given_OPTIONS --flash "${given_FLASH}")
  endif()
  if(DEFINED given_CPU)
    list(APPEND given_OPTIONS --cpu "${given_CPU}")
  endif()

  set(folder "${CMAKE_CURRENT_BINARY_DIR}/${name}.arenaplan")
  set(command "${ARENAPLAN_COMMAND}")
  set(probe "")
  # For TFLite Micro a processor also chooses whose kernels are counted, which the compiler cannot tell.
  if(NOT given_OPTIONS MATCHES "(^|;)(--cpu[;=]|--target[;=]tflite)")
    # Flags can still arrive from targets that are linked later, so the compiler is asked during the build.
    add_library(${name}_probe OBJECT "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/processor.c")
    set(options "$<TARGET_PROPERTY:${name},COMPILE_OPTIONS>")
    target_compile_options(${name}_probe PRIVATE "${options}" $<$<C_COMPILER_ID:GNU,Clang,AppleClang>:-fno-lto>)
    set_target_properties(${name}_probe PROPERTIES INTERPROCEDURAL_OPTIMIZATION OFF)
    set(probe ${name}_probe "$<TARGET_OBJECTS:${name}_probe>")
    set(command "${CMAKE_COMMAND}" "-DPROBE=$<TARGET_OBJECTS:${name}_probe>"
                -P "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/processor.cmake" -- "${command}")
  endif()

  # CMake fixes a target's sources before the build, and only the plan knows which kernels it needs. So the library has
  # a numbered part for every source that there could be, which the build points at a generated file or leaves empty.
  file(GLOB_RECURSE kernels "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/../runtime/*.c")
  set(parts "")
  foreach(source IN LISTS models kernels)
    list(LENGTH parts number)
    list(APPEND parts "${folder}/parts/${number}.c")
  endforeach()
  list(LENGTH parts count)

  add_custom_command(
    OUTPUT "${folder}/planned"
    BYPRODUCTS "${folder}/plan/${name}.h" ${parts}
    COMMAND ${command} ${models} ${given_OPTIONS} --name "${name}" -o "${folder}/plan"
    COMMAND "${CMAKE_COMMAND}" "-DFOLDER=${folder}" "-DCOUNT=${count}" -P "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/parts.cmake"
    COMMAND "${CMAKE_COMMAND}" -E touch "${folder}/planned"
    DEPENDS ${models} "${ARENAPLAN_COMMAND}" ${probe}
    COMMENT "Planning ${name}"
    VERBATIM)
  add_custom_target(${name}_plan DEPENDS "${folder}/planned")

  add_library(${name} STATIC ${parts})
  add_dependencies(${name} ${name}_plan)
  target_include_directories(${name} PUBLIC "${folder}/plan")
  target_compile_features(${name} PUBLIC c_std_99)
  target_link_libraries(${name} PUBLIC $<$<C_COMPILER_ID:GNU,Clang,AppleClang>:m>)
endfunction()
