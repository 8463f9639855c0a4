# Points the COUNT files in FOLDER/parts at the sources in FOLDER/plan. It runs during the build, after planning.
#
# A part holds a digest of its source and of the runtime's headers. It therefore changes exactly when it must be compiled
# again, which a build tool cannot tell from files that were unknown when the build began.

cmake_policy(VERSION 3.18...3.31)

string(REGEX REPLACE "[[*?]" "[\\0]" pattern "${FOLDER}/plan")
file(GLOB sources RELATIVE "${FOLDER}/plan" "${pattern}/*.c")
file(GLOB headers RELATIVE "${FOLDER}/plan" "${pattern}/*_rt_*.h")

set(shared "")
foreach(header IN LISTS headers)
  file(SHA1 "${FOLDER}/plan/${header}" digest)
  string(SHA1 shared "${shared}${digest}")
endforeach()

math(EXPR last "${COUNT} - 1")
foreach(number RANGE ${last})
  set(text "typedef int unused_part;")
  if(sources)
    list(POP_FRONT sources source)
    file(SHA1 "${FOLDER}/plan/${source}" digest)
    set(text "#include \"../plan/${source}\" /* ${digest} ${shared} */")
  endif()
  file(WRITE "${FOLDER}/part" "${text}\n")
  configure_file("${FOLDER}/part" "${FOLDER}/parts/${number}.c" COPYONLY)
endforeach()

if(sources)
  message(FATAL_ERROR "arenaplan has changed since this build was configured; run cmake again")
endif()
