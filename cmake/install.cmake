# What `cmake --install` puts where, and the Debian package of the same files.

include(GNUInstallDirs)

set(help ${PROJECT_BINARY_DIR}/help)
file(MAKE_DIRECTORY ${help})
add_custom_command(
  TARGET ciorch POST_BUILD
  COMMAND ciorch manual > ciorch.1
  COMMAND gzip -9nf ciorch.1
  COMMAND ciorch completions bash > ciorch
  COMMAND ciorch completions fish > ciorch.fish
  COMMAND ciorch completions zsh > _ciorch
  WORKING_DIRECTORY ${help})

install(TARGETS ciorch)
install(FILES ${help}/ciorch.1.gz DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES ${help}/ciorch DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(FILES ${help}/ciorch.fish DESTINATION ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d)
install(FILES ${help}/_ciorch DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/site-functions)
install(FILES packaging/systemd/ciorch-agent.service packaging/systemd/ciorch-server.service
        DESTINATION lib/systemd/system)
install(FILES packaging/systemd/ciorch.conf DESTINATION lib/sysusers.d)
# Not into /etc/apparmor.d, where an older AppArmor would fail on it.
install(FILES packaging/apparmor/ciorch DESTINATION ${CMAKE_INSTALL_DATADIR}/ciorch/apparmor)
# As in the repository, so that the manual's links hold.
install(FILES README.md LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(DIRECTORY docs packaging workflows DESTINATION ${CMAKE_INSTALL_DOCDIR}
        PATTERN archive EXCLUDE PATTERN conda EXCLUDE PATTERN debian EXCLUDE PATTERN google-cloud EXCLUDE PATTERN windows EXCLUDE
        PATTERN __pycache__ EXCLUDE)
install(PROGRAMS packaging/google-cloud/start packaging/google-cloud/stop
        DESTINATION ${CMAKE_INSTALL_DOCDIR}/packaging/google-cloud)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_FILE_NAME ciorch)
set(CPACK_PACKAGE_CONTACT "ciorch <ciorch@example.com>" CACHE STRING "The maintainer that the package names")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "runs GitHub Actions workflows on your own machines")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
    "ciorch expands the matrices of a workflow into a graph of jobs, and runs each
cell in a sandbox or container of its own: from the command line, or as a
server with a fleet of agents.")
set(CPACK_PROJECT_CONFIG_FILE ${version_folder}/version.cmake)
set(CPACK_PRE_BUILD_SCRIPTS ${PROJECT_SOURCE_DIR}/packaging/debian/stage.cmake)
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# dpkg-shlibdeps does not see a library that is loaded at run time. libgit2 names its package by its version.
string(REGEX MATCH "^[0-9]+[.][0-9]+" git2_version ${GIT2_VERSION})
set(CPACK_DEBIAN_PACKAGE_DEPENDS "ca-certificates, git, libcurl4 (>= 7.80), libpq5 (>= 14), tzdata, systemd-standalone-sysusers | systemd-sysusers, libgit2-${git2_version}")
# For LFS files, bases, resources.numa, remotes over SSH, and caches that actions share with actions/cache.
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "git-lfs, mmdebstrap, uidmap, libhwloc15, openssh-client, zstd")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "docker.io | podman, kubernetes-client, nodejs, slurm-client, ubuntu-keyring | ubuntu-archive-keyring")
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA conffiles postinst postrm prerm triggers)
list(TRANSFORM CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA PREPEND ${PROJECT_SOURCE_DIR}/packaging/debian/)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
include(CPack)
