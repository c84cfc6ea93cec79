saker_library(enforce saker_event)
