saker_tests(run kernel saker_pipeline)
