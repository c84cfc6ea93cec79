saker_library(detect saker_event yaml-cpp PkgConfig::re2)
