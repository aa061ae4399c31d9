# Ships the licences of the code that is compiled into the Python binding.
file(GLOB nanobind_license ${NB_DIR}/../nanobind-*.dist-info/licenses/LICENSE ${NB_DIR}/LICENSE)
install(FILES ${nanobind_license} DESTINATION gateway/_lib RENAME LICENSE-nanobind)

# nanobind's hash map has its licence only at the head of its source.
file(READ ${NB_DIR}/ext/robin_map/include/tsl/robin_map.h source)
string(FIND "${source}" "#ifndef" end)
string(SUBSTRING "${source}" 0 ${end} head)
file(WRITE ${PROJECT_BINARY_DIR}/LICENSE-robin-map "${head}")
install(FILES ${PROJECT_BINARY_DIR}/LICENSE-robin-map DESTINATION gateway/_lib)
