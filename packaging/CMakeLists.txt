install(FILES saker.service DESTINATION lib/systemd/system)
install(FILES saker.yaml saker-guest.service index-template.json
              ${PROJECT_SOURCE_DIR}/docs/configuration.schema.json
        DESTINATION ${CMAKE_INSTALL_DATADIR}/saker)
# These are built into the program too; the copies are for reading.
install(DIRECTORY ../rules DESTINATION ${CMAKE_INSTALL_DATADIR}/saker
        FILES_MATCHING PATTERN *.yaml)
install(FILES ../README.md ../CONTRIBUTING.md ../SECURITY.md DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(DIRECTORY ../docs DESTINATION ${CMAKE_INSTALL_DOCDIR})

# install_printed(FILE ARGUMENTS): what saker prints when given the arguments.
function(install_printed file arguments)
  install(CODE "set(file \"${file}\")
                set(command \"$<TARGET_FILE:saker>\" ${arguments})")
  install(CODE [[
    cmake_path(ABSOLUTE_PATH file BASE_DIRECTORY "${CMAKE_INSTALL_PREFIX}/")
    cmake_path(GET file PARENT_PATH folder)
    message(STATUS "Installing: $ENV{DESTDIR}${file}")
    file(MAKE_DIRECTORY "$ENV{DESTDIR}${folder}")
    execute_process(COMMAND ${command} OUTPUT_FILE "$ENV{DESTDIR}${file}" COMMAND_ERROR_IS_FATAL ANY)
    file(CHMOD "$ENV{DESTDIR}${file}" PERMISSIONS OWNER_READ OWNER_WRITE GROUP_READ WORLD_READ)
    list(APPEND CMAKE_INSTALL_MANIFEST_FILES "${file}")
  ]])
endfunction()

install_printed(${CMAKE_INSTALL_MANDIR}/man1/saker.1 manual)
install_printed(${CMAKE_INSTALL_DATADIR}/bash-completion/completions/saker "completion bash")
install_printed(${CMAKE_INSTALL_DATADIR}/zsh/site-functions/_saker "completion zsh")
install_printed(${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d/saker.fish "completion fish")

# Only an installation for the whole system touches /etc, and it keeps what is there.
install(CODE "set(default_config \"${CMAKE_CURRENT_SOURCE_DIR}/saker.yaml\")")
install(CODE [[
  if(CMAKE_INSTALL_PREFIX MATCHES "^/usr(/local)?/?$")
    file(MAKE_DIRECTORY "$ENV{DESTDIR}/etc/saker/rules.d" "$ENV{DESTDIR}/etc/saker/policies.d")
    if(NOT EXISTS "$ENV{DESTDIR}/etc/saker/saker.yaml")
      file(INSTALL "${default_config}" DESTINATION /etc/saker)
    endif()
  endif()
]])
