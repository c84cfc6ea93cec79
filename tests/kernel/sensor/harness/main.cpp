#include "tests/kernel/sensor/harness/watch.h"

int main(int argc, char** argv) {
  saker::testing::run_requested_scenario(argc, argv);
  testing::InitGoogleTest(&argc, argv);
  return RUN_ALL_TESTS();
}
