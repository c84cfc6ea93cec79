saker_tests(clock guest saker_sensor_harness)
