# Builds the wheel's Java, so that pip needs neither Gradle nor a Maven repository.
set(javac_command ${Java_JAVAC_EXECUTABLE} --release 17 -encoding UTF-8 -g -XDstringConcat=inline)

# This is the same jar as Gradle's.
set(java_root ${PROJECT_SOURCE_DIR}/../java/core/src/main)
set(classes ${PROJECT_BINARY_DIR}/classes)
set(module ${classes}/savedmodel.gateway)
set(jar ${PROJECT_BINARY_DIR}/gateway-core.jar)
file(GLOB_RECURSE java_sources CONFIGURE_DEPENDS ${java_root}/java/*.java)
file(GLOB_RECURSE java_resources CONFIGURE_DEPENDS ${java_root}/resources/*)
set(version_file ${PROJECT_BINARY_DIR}/resources/savedmodel/gateway/internal/runtime/version.txt)
file(CONFIGURE OUTPUT ${version_file} CONTENT "${SKBUILD_PROJECT_VERSION_FULL}")
if(DEFINED ENV{SOURCE_DATE_EPOCH})
  set(date --date=1980-02-01T00:00:00Z) # the build is to be reproducible
endif()
add_custom_command(
  OUTPUT ${jar}
  COMMAND ${CMAKE_COMMAND} -E rm -rf ${classes}
  COMMAND ${javac_command} -d ${classes}
          --module-source-path savedmodel.gateway=${java_root}/java
          --module-source-path org.jspecify=${java_root}/../jspecify ${java_sources}
  COMMAND ${CMAKE_COMMAND} -E copy_directory ${java_root}/resources resources ${module}
  COMMAND ${Java_JAR_EXECUTABLE} --create ${date} --file ${jar} -C ${module} .
  DEPENDS ${java_sources} ${java_resources} ${version_file}
  VERBATIM)

# `gateway runtime pack` copies this class into each runtime jar.
set(launcher_source
    ${PROJECT_SOURCE_DIR}/../java/launcher/src/main/java/savedmodel/gateway/launcher/Launcher.java)
set(launcher ${PROJECT_BINARY_DIR}/launcher/savedmodel/gateway/launcher/Launcher.class)
add_custom_command(
  OUTPUT ${launcher}
  COMMAND ${javac_command} -d ${PROJECT_BINARY_DIR}/launcher ${launcher_source}
  DEPENDS ${launcher_source}
  VERBATIM)

add_custom_target(gateway_jar ALL DEPENDS ${jar} ${launcher})
install(FILES ${jar} ${launcher} ${version_file} DESTINATION gateway/_lib)
