saker_library(kernel_source saker_event saker_probes PkgConfig::libbpf PkgConfig::seccomp)
