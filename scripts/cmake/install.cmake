# What `cmake --install` and `cpack` deliver.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

install(FILES LICENSE CHANGELOG.md TYPE DOC)

# scorch/counters.h is the only public header; the two modules below it are installed only to be linked.
if(NOT SCORCH_STATIC)
  set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/scorch)
  foreach(module base perf counters)
    set_target_properties(scorch_${module} PROPERTIES EXPORT_NAME ${module})
  endforeach()
  install(TARGETS scorch_counters scorch_perf scorch_base EXPORT scorch-targets
          INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
  install(FILES include/scorch/counters.h DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/scorch)
  install(EXPORT scorch-targets NAMESPACE scorch:: DESTINATION ${package_folder})
  write_basic_package_version_file(scorch-config-version.cmake COMPATIBILITY SameMajorVersion)
  install(FILES scripts/cmake/scorch-config.cmake ${PROJECT_BINARY_DIR}/scorch-config-version.cmake
          DESTINATION ${package_folder})
endif()
if(NOT SCORCH_PROGRAM)
  return()
endif()

install(TARGETS scorch)
if(NOT SCORCH_STATIC)
  install(FILES scripts/systemd/scorch.service DESTINATION lib/systemd/system)
endif()
install(FILES README.md TYPE DOC)
install(DIRECTORY docs TYPE DOC)
if(TARGET reference)
  set(written ${PROJECT_BINARY_DIR}/src/reference)
  install(FILES ${written}/scorch.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
  install(FILES ${written}/scorch.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions
          RENAME scorch)
  # Debian's zsh reads site-functions under /usr/local, but vendor-completions under /usr.
  install(CODE "
    set(folder site-functions)
    if(CMAKE_INSTALL_PREFIX STREQUAL /usr AND EXISTS /etc/debian_version)
      set(folder vendor-completions)
    endif()
    cmake_path(APPEND CMAKE_INSTALL_PREFIX \"${CMAKE_INSTALL_DATADIR}\" zsh \${folder} OUTPUT_VARIABLE folder)
    file(INSTALL \"${written}/_scorch\" DESTINATION \"\${folder}\")")
endif()

# The notices of the libraries whose code is inside the binary, from the packages that it was built with.
set(linked_packages libabsl-dev libbpf-dev libcapstone-dev libcli11-dev libdeflate-dev libfmt-dev libiberty-dev libpfm4-dev
    libprotozero-dev libre2-dev libunwind-dev libutfcpp-dev libxxhash-dev rapidjson-dev libstdc++6)
if(SCORCH_STATIC)
  list(APPEND linked_packages libbz2-dev libc6-dev libdw-dev libelf-dev liblzma-dev libzstd-dev zlib1g-dev)
endif()
set(notices ${CMAKE_INSTALL_DOCDIR}/licenses)
find_program(SCORCH_DPKG_QUERY dpkg-query)
if(SCORCH_DPKG_QUERY)
  foreach(package IN LISTS linked_packages)
    install(FILES /usr/share/doc/${package}/copyright DESTINATION ${notices} RENAME ${package}.txt OPTIONAL)
  endforeach()
  foreach(text Apache-2.0 GPL-2 GPL-3 LGPL-2.1 LGPL-3)
    install(FILES /usr/share/common-licenses/${text} DESTINATION ${notices} OPTIONAL)
  endforeach()
  execute_process(COMMAND ${SCORCH_DPKG_QUERY} -W [[-f=${source:Package}=${source:Version}\n]] ${linked_packages}
                  OUTPUT_FILE ${PROJECT_BINARY_DIR}/sources.txt ERROR_QUIET)
  install(FILES ${PROJECT_BINARY_DIR}/sources.txt DESTINATION ${notices})
endif()

set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The scorch authors")
set(CPACK_PACKAGE_VENDOR "The scorch authors")
set(CPACK_PACKAGE_DESCRIPTION "scorch records complete stacks from ordinary optimised programs, draws flame
graphs, counts hardware events, and reads perf's files. It needs no package
matched to the kernel.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
if(SCORCH_STATIC)
  set(CPACK_GENERATOR TGZ)
  set(CPACK_PACKAGE_FILE_NAME scorch-${PROJECT_VERSION}-static-${CMAKE_SYSTEM_PROCESSOR})
else()
  set(CPACK_GENERATOR DEB)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  # Loaded only for --debuginfod and for a store, so dpkg-shlibdeps does not see them.
  set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "libdebuginfod1 | libdebuginfod1t64, libcurl4 | libcurl4t64")
  set(CPACK_DEBIAN_PACKAGE_SUGGESTS libc6-dbg)
endif()
include(CPack)
