# Builds the wheel's native libraries and the core jar. pip drives it; see pyproject.toml.
cmake_minimum_required(VERSION 3.24)
project(gateway LANGUAGES NONE)

# This comes before the search for a compiler, whose failure would hide the real cause.
if(NOT CMAKE_SYSTEM_NAME STREQUAL "Linux" OR NOT CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|aarch64)$")
  message(FATAL_ERROR "savedmodel-gateway runs on Linux only, on x86_64 or aarch64, and this is "
                      "${CMAKE_SYSTEM_NAME} ${CMAKE_SYSTEM_PROCESSOR}. "
                      "Use a linux/amd64 or linux/arm64 container, or WSL 2 on Windows.")
endif()

enable_language(CXX)
include(CheckCXXSourceCompiles)
check_cxx_source_compiles("#include <features.h>
  #ifndef __GLIBC__
  #error
  #endif
  int main() {}" GATEWAY_HAS_GLIBC)
if(NOT GATEWAY_HAS_GLIBC)
  unset(GATEWAY_HAS_GLIBC CACHE)
  message(FATAL_ERROR "savedmodel-gateway needs glibc, as TensorFlow does, and this compiler builds "
                      "for another C library, such as Alpine's musl. "
                      "Use an image that is based on Debian, Ubuntu or Red Hat.")
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
option(GATEWAY_WERROR "Treat compiler warnings as errors" OFF)
set(GATEWAY_SANITIZE "" CACHE STRING "Build only the core's tests and the JNI binding, with these sanitizers")

function(gateway_target target)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR})
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wpedantic -Wshadow)
  # GCC 12 reports an overlap in every "text" + std::string (its bug 105329).
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict>)
  set_target_properties(${target} PROPERTIES COMPILE_WARNING_AS_ERROR ${GATEWAY_WERROR})
  if(GATEWAY_SANITIZE)  # unoptimised, a third of the time goes into parsing these
    target_precompile_headers(${target} PRIVATE <algorithm> <functional> <future> <map> <set> <span>)
  endif()
endfunction()

if(GATEWAY_SANITIZE)
  add_compile_options(-fsanitize=${GATEWAY_SANITIZE} -fno-sanitize-recover=all -g1)
  add_link_options(-fsanitize=${GATEWAY_SANITIZE})
endif()

find_package(Threads REQUIRED)
file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS core/*.cc)
add_library(gateway_core SHARED ${core_sources})
gateway_target(gateway_core)
target_link_libraries(gateway_core PUBLIC Threads::Threads ${CMAKE_DL_LIBS})
target_compile_options(gateway_core PRIVATE -fno-semantic-interposition)
check_cxx_source_compiles("#include <pthread.h>
  int main() { return sizeof(&pthread_cond_clockwait); }" GATEWAY_HAS_CLOCKWAIT)
if(NOT GATEWAY_HAS_CLOCKWAIT)
  target_compile_options(gateway_core PRIVATE -include ${PROJECT_SOURCE_DIR}/portable/clockwait.h)
endif()
# It outlives the class loader that loaded it first.
target_link_options(gateway_core PRIVATE -Wl,-z,nodelete)

find_package(Java 17 COMPONENTS Development)
if(NOT Java_FOUND)
  message(FATAL_ERROR "Building savedmodel-gateway needs a JDK, 17 or later. "
                      "Put its javac on the PATH, or set JAVA_HOME.")
endif()
# FindJNI looks in fixed places, and can pick another JDK than javac's.
file(REAL_PATH ${Java_JAVAC_EXECUTABLE} javac)
cmake_path(GET javac PARENT_PATH jdk_bin)
set(jni_headers ${jdk_bin}/../include ${jdk_bin}/../include/linux)

function(gateway_java_library target folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cc)
  add_library(${target} MODULE ${sources})
  gateway_target(${target})
  target_include_directories(${target} SYSTEM PRIVATE ${jni_headers})
  set_target_properties(${target} PROPERTIES INSTALL_RPATH "$ORIGIN" CXX_VISIBILITY_PRESET hidden)
endfunction()

gateway_java_library(gateway_jni jni)
target_link_libraries(gateway_jni PRIVATE gateway_core)

if(GATEWAY_SANITIZE)
  file(GLOB test_sources CONFIGURE_DEPENDS tests/*.cc)
  add_executable(core_tests ${test_sources})
  gateway_target(core_tests)
  target_link_libraries(core_tests PRIVATE gateway_core)
  return()
endif()

# The setting wheel.py-api=cp312 asks for the stable ABI, as portable/build does.
find_package(Python 3.11 REQUIRED
             COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
find_package(nanobind CONFIG REQUIRED)

file(GLOB python_sources CONFIGURE_DEPENDS python/*.cc)
nanobind_add_module(_native STABLE_ABI NB_SUPPRESS_WARNINGS NOMINSIZE ${python_sources})
gateway_target(_native)
target_include_directories(_native SYSTEM PRIVATE ${jni_headers})
target_link_libraries(_native PRIVATE gateway_core)
set_target_properties(_native PROPERTIES INSTALL_RPATH "$ORIGIN/_lib")

gateway_java_library(gateway_embed embed)
target_link_libraries(gateway_embed PRIVATE Python::Module Threads::Threads ${CMAKE_DL_LIBS})

include(jars.cmake)
include(licenses.cmake)

install(TARGETS _native LIBRARY DESTINATION gateway)
install(TARGETS gateway_core gateway_jni gateway_embed LIBRARY DESTINATION gateway/_lib)
