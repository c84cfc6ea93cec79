saker_library(baseline saker_policy saker_redact saker_report PkgConfig::seccomp)
saker_compile_apart(facts/fact.cpp facts/zones.cpp)
