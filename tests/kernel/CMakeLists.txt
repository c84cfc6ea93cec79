saker_tests(run kernel saker_pipeline)
saker_tests(trail kernel saker_trail)
