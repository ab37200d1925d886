#include "sluice/command_line.h"

int main(int argc, char** argv) { return sluice::cli::run(argc, argv); }
