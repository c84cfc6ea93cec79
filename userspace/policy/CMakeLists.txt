saker_library(policy saker_event yaml-cpp)
