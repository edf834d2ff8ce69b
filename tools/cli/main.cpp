#include "cli/commands.hpp"

int main(int argc, char** argv) { return wgk::cli::run_program(argc, argv); }
