# Settings that every Sluice target shares. None but the language level reaches a host.
function(sluice_configure target)
  target_compile_features(${target} PUBLIC cxx_std_20)
  set_target_properties(${target} PROPERTIES CXX_EXTENSIONS OFF POSITION_INDEPENDENT_CODE ON)
  if(NOT MSVC)
    # Ids and axes are signed and index standard containers, hence -Wno-sign-compare.
    # GCC reports reads that cannot happen in the moves of small_vector, hence -Wno-stringop-overread.
    target_compile_options(${target} PRIVATE -Wall -Wextra -Wno-sign-compare
                           -Wno-missing-field-initializers -ffp-contract=off
                           "$<$<CXX_COMPILER_ID:GNU>:-fno-semantic-interposition;-Wno-stringop-overread>"
                           $<$<BOOL:${SLUICE_WERROR}>:-Werror>)
    if(CMAKE_UNITY_BUILD)
      # GCC then takes sources for headers, and sees reads of a static_vector's spare room.
      target_compile_options(${target} PRIVATE
                             "$<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-subobject-linkage;-Wno-maybe-uninitialized>")
    endif()
  endif()
endfunction()

# sluice_library(NAME DEPENDENCY...): the library sluice::NAME, of every source below this folder,
# with its public headers in include/. It is static unless BUILD_SHARED_LIBS is set.
function(sluice_library name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp *.c)
  add_library(sluice_${name} ${sources})
  add_library(sluice::${name} ALIAS sluice_${name})
  sluice_configure(sluice_${name})
  set_target_properties(sluice_${name} PROPERTIES EXPORT_NAME ${name} WINDOWS_EXPORT_ALL_SYMBOLS ON
                        SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
  set_property(GLOBAL APPEND PROPERTY SLUICE_LIBRARIES ${name})
  target_include_directories(sluice_${name}
    PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
    PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(sluice_${name} PUBLIC ${ARGN})
endfunction()

# sluice_embed_text(TARGET OUTPUT FILENAME|STEM GLOB...): a file for the target to include, with an
# initializer {"name", "text"} for each file that matches.
function(sluice_embed_text target output naming)
  file(GLOB paths CONFIGURE_DEPENDS ${ARGN})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${paths})
  set(entries "")
  foreach(path IN LISTS paths)
    cmake_path(GET path ${naming} name)
    file(READ ${path} text)
    string(APPEND entries "{\"${name}\", R\"source(${text})source\"},\n")
  endforeach()
  file(CONFIGURE OUTPUT ${output} CONTENT "@entries@" @ONLY)
  target_include_directories(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
endfunction()
