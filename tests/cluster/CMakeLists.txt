foreach(test chart set-up node)
  add_test(NAME cluster.${test}
           COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/${test}-test $<TARGET_FILE:saker>)
  set_tests_properties(cluster.${test} PROPERTIES LABELS cluster SKIP_RETURN_CODE 77 TIMEOUT 900)
endforeach()
# The longest, so it starts first.
set_tests_properties(cluster.node PROPERTIES TIMEOUT 2400 COST 1000)
