# Points CMake at the compiler that `build` has installed. Its settings come in the environment,
# which CMake's trial builds inherit as well.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR $ENV{GATEWAY_ARCH})
set(CMAKE_CXX_COMPILER $ENV{GATEWAY_COMPILER}/bin/$ENV{GATEWAY_ARCH}-conda-linux-gnu-g++)

# A wheel's bytes do not depend on where the checkout is.
file(REAL_PATH ${CMAKE_CURRENT_LIST_DIR}/../.. checkout)
set(CMAKE_CXX_FLAGS_INIT "\"-ffile-prefix-map=${checkout}=.\"")

# What is copied from libstdc++.a stays private, and only if it is used.
set(CMAKE_SHARED_LINKER_FLAGS_INIT
    "\"-L$ENV{GATEWAY_COMPILER}/old-libstdc++\" -Wl,--exclude-libs,ALL -Wl,--gc-sections")
set(CMAKE_MODULE_LINKER_FLAGS_INIT "${CMAKE_SHARED_LINKER_FLAGS_INIT}")
