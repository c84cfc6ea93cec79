saker_library(trail saker_event OpenSSL::Crypto PkgConfig::zstd)
