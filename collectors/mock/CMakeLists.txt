# The mock device: the model, its functions generated from the specs, and a front for each API.
set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated)
set(functions ${generated}/ur.c ${generated}/opencl.c ${generated}/hip.c ${generated}/level_zero.c
  ${generated}/tables.c)
file(GLOB_RECURSE generator_sources CONFIGURE_DEPENDS
  ${PROJECT_SOURCE_DIR}/urtrace/spec/*.toml ${PROJECT_SOURCE_DIR}/urtrace/spec/data/*
  ${PROJECT_SOURCE_DIR}/urtrace/mock/generate/*.py ${PROJECT_SOURCE_DIR}/urtrace/mock/data/*)
add_custom_command(OUTPUT ${functions}
  COMMAND ${Python_EXECUTABLE} -B -m urtrace.mock.generate ${generated}
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
  DEPENDS ${generator_sources})
include_directories(${generated})
set(CMAKE_INSTALL_RPATH $ORIGIN)

file(GLOB model_sources CONFIGURE_DEPENDS *.c)
add_library(urtrace-mock SHARED ${model_sources} ${functions})
set_source_files_properties(${functions} PROPERTIES COMPILE_OPTIONS "-O1;-g0;-Wno-unused")
target_link_libraries(urtrace-mock ${CMAKE_DL_LIBS} pthread)
# Handles and the worker thread outlive a loader's dlclose.
target_link_options(urtrace-mock PRIVATE -Wl,-z,nodelete)
install(TARGETS urtrace-mock LIBRARY DESTINATION urtrace/_native/mock)

function(add_front file source)
  add_library(${file} MODULE fronts/${source}.c)
  set_target_properties(${file} PROPERTIES PREFIX "" SUFFIX "")
  target_compile_definitions(${file} PRIVATE ${ARGN})
  target_link_libraries(${file} urtrace-mock ${CMAKE_DL_LIBS})
  target_link_options(${file} PRIVATE -Wl,-soname,${file} -Wl,-z,nodelete -Wl,-Bsymbolic)
  install(TARGETS ${file} LIBRARY DESTINATION urtrace/_native/mock)
endfunction()

function(add_hip file release)
  add_front(${file} hip HIP_NAMES="mock_hip_${release}.h")
  target_link_options(${file} PRIVATE -Wl,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/fronts/hip.map)
endfunction()

foreach(platform RANGE 3)
  add_front(liburtrace-adapter-${platform}.so ur PLATFORM=${platform})
endforeach()
add_front(liburtrace-level-zero.so level_zero)
add_front(liburtrace-icd.so opencl)
install(FILES fronts/urtrace.icd DESTINATION urtrace/_native/mock)
add_hip(libamdhip64.so.5 5.7)
add_hip(libamdhip64.so.6 6)
add_hip(libamdhip64.so.7 7)
add_hip(libamdhip64.so 7)
