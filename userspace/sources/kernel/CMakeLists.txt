saker_library(kernel_source saker_event saker_probes OpenSSL::Crypto PkgConfig::ldns PkgConfig::libbpf PkgConfig::seccomp)
