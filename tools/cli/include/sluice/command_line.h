#pragma once

namespace sluice::cli {

/// The whole `sluice` command. It prints to the standard streams and returns the exit status:
/// 0 done, 1 our bug or an I/O failure, 2 bad input or usage, 3 does not fit, 4 the schedule is wrong.
int run(int argc, const char* const* argv);

}  // namespace sluice::cli
