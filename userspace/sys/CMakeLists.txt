saker_library(sys fmt::fmt OpenSSL::Crypto tl::expected Threads::Threads)
