cmake_minimum_required(VERSION 3.20)
project(urtrace C ASM)

option(URTRACE_WERROR "Treat compiler warnings as errors" OFF)
option(URTRACE_SANITIZE "Build the collector with ASan and UBSan, for the tests" OFF)

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_VISIBILITY_PRESET hidden)
include_directories(collectors)
add_compile_definitions(_GNU_SOURCE)
add_compile_options(-Wall -Wextra -Wshadow $<$<BOOL:${URTRACE_WERROR}>:-Werror>)
# Lazy binding would run the dynamic linker in mid-call, on the application's stack.
add_link_options(-Wl,-z,now)

file(GLOB_RECURSE collector_sources CONFIGURE_DEPENDS collectors/*.c)
list(FILTER collector_sources EXCLUDE REGEX "/collectors/(start/preload|start/bridge|faults/embed)\\.c$")
list(FILTER collector_sources EXCLUDE REGEX "/collectors/mock/")
add_library(urtrace-collector SHARED ${collector_sources} collectors/arch/${CMAKE_SYSTEM_PROCESSOR}.S)
target_link_libraries(urtrace-collector ${CMAKE_DL_LIBS})
# The unwinder for --stacks is built in, so that no program has one more library to load.
target_link_options(urtrace-collector PRIVATE -static-libgcc)
target_compile_options(urtrace-collector PRIVATE -fno-plt -fno-tree-slp-vectorize)
if(URTRACE_SANITIZE)
  # GCC 12 crashes on a checked scope that is inlined into a function that reads foreign memory.
  target_compile_options(urtrace-collector PRIVATE -g -fsanitize=address,undefined
    -fno-sanitize-recover=all -fno-sanitize-address-use-after-scope)
  target_link_options(urtrace-collector PRIVATE -fsanitize=address,undefined)
endif()

add_library(urtrace SHARED collectors/start/preload.c collectors/start/restart.c)
target_compile_options(urtrace PRIVATE -ffreestanding -fno-stack-protector -U_FORTIFY_SOURCE)
target_link_options(urtrace PRIVATE -nostdlib -Wl,-z,initfirst)

add_library(urtrace-bridge SHARED collectors/start/bridge.c)

add_library(urtrace-python SHARED collectors/faults/embed.c)
target_link_libraries(urtrace-python ${CMAKE_DL_LIBS} pthread)

# Plans are compiled now, so that recording needs no Python.
find_package(Python REQUIRED COMPONENTS Interpreter)
file(GLOB_RECURSE plan_sources CONFIGURE_DEPENDS
  urtrace/spec/*.py urtrace/spec/*.toml urtrace/spec/data/* urtrace/record/plan*.py)
add_custom_command(OUTPUT plans/builtin.plan
  COMMAND ${Python_EXECUTABLE} -B -m urtrace.record.plans
          ${CMAKE_SYSTEM_PROCESSOR} ${CMAKE_BINARY_DIR}/plans/builtin.plan
  WORKING_DIRECTORY ${CMAKE_SOURCE_DIR}
  DEPENDS ${plan_sources})
add_custom_target(builtin-plans ALL DEPENDS plans/builtin.plan)

add_subdirectory(collectors/mock)

install(TARGETS urtrace-collector urtrace urtrace-bridge urtrace-python LIBRARY DESTINATION urtrace/_native)
install(FILES ${CMAKE_BINARY_DIR}/plans/builtin.plan DESTINATION urtrace/_native/plans)
install(DIRECTORY collectors/include DESTINATION urtrace/_native)
