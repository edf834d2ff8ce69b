# Compiles every file under kernels/ into the library. The build runs this same file as a script to
# write the source, where each file is a raw string literal: the form that compiles fastest.

if(CMAKE_SCRIPT_MODE_FILE)
  file(READ "${list_file}" names)
  set(entries "")
  foreach(name IN LISTS names)
    file(READ "${folder}/${name}" text)
    if(without_prose AND name MATCHES "json$")
      string(REGEX REPLACE [[("(\$comment|description)": )"([^"\]|\\.)*"]] [[\1""]] text "${text}")
      string(REGEX REPLACE "\n *" "" text "${text}")
    elseif(without_prose)
      # An empty comment takes the same white space with it.
      string(REGEX REPLACE "{#[ \n][^#]*[ \n]#}" "{##}" text "${text}")
    endif()
    string(FIND "${text}" ")wgk-file\"" clash)
    if(NOT clash EQUAL -1)
      message(FATAL_ERROR "kernels/${name} cannot be embedded: it contains )wgk-file\"")
    endif()
    string(APPEND entries "{\"${name}\"sv, R\"wgk-file(${text})wgk-file\"sv},\n")
  endforeach()
  list(LENGTH names count)
  file(WRITE "${output}" "#include <array>
#include \"package/tree.hpp\"
using namespace std::string_view_literals;
std::span<const wgk::package::EmbeddedFile> wgk::package::embedded_kernels() {
static constexpr std::array<EmbeddedFile, ${count}> files{{
${entries}}};
return files;
}
")
  return()
endif()

block()
  cmake_path(SET folder NORMALIZE "${CMAKE_CURRENT_LIST_DIR}/../kernels")
  set(list_file "${CMAKE_CURRENT_BINARY_DIR}/embedded_kernels.txt")
  set(output "${CMAKE_CURRENT_BINARY_DIR}/embedded_kernels.cpp")

  file(GLOB_RECURSE names CONFIGURE_DEPENDS RELATIVE "${folder}" "${folder}/*")
  # Editors and file browsers leave these behind.
  list(FILTER names EXCLUDE REGEX "(^|/)\\.|~$")
  if(EMSCRIPTEN)
    # It has no runner for them, and nothing that shows comments or descriptions.
    list(FILTER names EXCLUDE REGEX "/(cases/|bench)")
  endif()
  list(TRANSFORM names PREPEND "${folder}/" OUTPUT_VARIABLE files)
  # The list is rewritten only when it changes, so removing a file also regenerates the source.
  file(GENERATE OUTPUT "${list_file}" CONTENT "${names}")

  add_custom_command(
    OUTPUT "${output}"
    COMMAND "${CMAKE_COMMAND}" "-Dfolder=${folder}" "-Dlist_file=${list_file}" "-Doutput=${output}"
            "-Dwithout_prose=${EMSCRIPTEN}" -P "${CMAKE_CURRENT_LIST_FILE}"
    DEPENDS ${files} "${list_file}" "${CMAKE_CURRENT_LIST_FILE}"
    COMMENT "Embedding kernels/"
    VERBATIM)
  target_sources(wgk PRIVATE "${output}")
endblock()
