# CPack runs this on the installed files, for what only the package has.

set(root ${CPACK_TEMPORARY_DIRECTORY})
set(systemd ${CMAKE_CURRENT_LIST_DIR}/../systemd)
file(COPY ${systemd}/agent.yml ${systemd}/server.yml DESTINATION ${root}/etc/ciorch NO_SOURCE_PERMISSIONS)
file(COPY ${CMAKE_CURRENT_LIST_DIR}/copyright DESTINATION ${root}/usr/share/doc/ciorch NO_SOURCE_PERMISSIONS)
# Debian's zsh reads site-functions only under /usr/local.
file(RENAME ${root}/usr/share/zsh/site-functions ${root}/usr/share/zsh/vendor-completions)
