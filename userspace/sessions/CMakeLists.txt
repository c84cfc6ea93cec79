saker_library(sessions saker_event)
