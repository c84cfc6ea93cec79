#include "cli/commands.h"

int main(int argc, char** argv) {
  return saker::run_program(argc, argv, SAKER_VERSION, saker::add_commands);
}
