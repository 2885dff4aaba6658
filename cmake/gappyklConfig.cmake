# Provides gappykl::gappykl and, if it was built, gappykl::gappykl_static.
# COMPONENTS mpi adds gappykl::gappykl_mpi.
include(${CMAKE_CURRENT_LIST_DIR}/gappyklTargets.cmake)

set(gappykl_mpi_FOUND FALSE)
if("mpi" IN_LIST gappykl_FIND_COMPONENTS AND EXISTS ${CMAKE_CURRENT_LIST_DIR}/gappyklMpiTargets.cmake)
  find_package(MPI QUIET COMPONENTS C) # find_dependency would fail the package for an optional component
  if(MPI_C_FOUND)
    include(${CMAKE_CURRENT_LIST_DIR}/gappyklMpiTargets.cmake)
    set(gappykl_mpi_FOUND TRUE)
  endif()
endif()

foreach(gappykl_component IN LISTS gappykl_FIND_COMPONENTS)
  if(gappykl_FIND_REQUIRED_${gappykl_component} AND NOT gappykl_${gappykl_component}_FOUND)
    set(gappykl_FOUND FALSE)
    set(gappykl_NOT_FOUND_MESSAGE "The component ${gappykl_component} is not installed, or what it needs was not found")
  endif()
endforeach()
