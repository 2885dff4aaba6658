set(least_GNU 16)
set(least_Clang 22)
if(CMAKE_C_COMPILER_VERSION VERSION_LESS "${least_${CMAKE_C_COMPILER_ID}}")
  message(FATAL_ERROR "gappykl needs GCC ${least_GNU} or Clang ${least_Clang}, and ${CMAKE_C_COMPILER} is version "
                      "${CMAKE_C_COMPILER_VERSION}. Name another in CC, for a new build folder.")
endif()

# How every C target of the project is compiled.
function(gappykl_settings target)
  set_target_properties(${target} PROPERTIES C_STANDARD 23 C_STANDARD_REQUIRED ON C_EXTENSIONS OFF)
  target_compile_definitions(${target} PRIVATE _XOPEN_SOURCE=700 _FILE_OFFSET_BITS=64)
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wshadow -Wvla -Wno-missing-field-initializers)
endfunction()

# Objects of the core library.
function(gappykl_objects target)
  add_library(${target} OBJECT ${ARGN})
  gappykl_settings(${target})
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
  target_compile_options(${target} PRIVATE -fno-math-errno)
  # A parent project that sets no build type, or a distro's -O2, would leave the loops scalar.
  target_compile_options(${target} PRIVATE $<$<NOT:$<CONFIG:Debug,MinSizeRel>>:-O3>)
endfunction()

function(gappykl_shared target)
  set(map ${PROJECT_SOURCE_DIR}/cmake/gappykl.map)
  set_target_properties(${target} PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${GAPPYKL_SOVERSION}
                                             LINK_DEPENDS ${map})
  if(NOT APPLE)
    target_link_options(${target} PRIVATE LINKER:--version-script=${map} LINKER:--as-needed)
  endif()
endfunction()
