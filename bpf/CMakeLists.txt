add_library(saker_probes INTERFACE)
