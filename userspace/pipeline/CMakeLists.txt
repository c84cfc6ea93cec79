saker_library(pipeline saker_baseline saker_containers saker_detect saker_enforce saker_guest_source saker_gvisor_source saker_kernel_source saker_outputs saker_redact saker_replay_source saker_sessions saker_trail)
# saker-guest links these, and none of their neighbours.
saker_compile_apart(node/binding/binding_record.cpp node/binding/cgroup_limits.cpp
                    node/binding/kernel_hold.cpp node/binding/session_root.cpp
                    node/engine/side_resolver.cpp node/engine/watched_scope.cpp)
