#pragma once

#include <string>

#include "tools/cli/problem.h"

// Results as text for people. Each piece is a few whole lines, however large the network.

namespace sluice::cli {

/// Keeps the end of a long name, which is the telling half, and blanks what would steer a terminal.
std::string shortened(std::string name, std::size_t width);

/// "1 part", "1,024 parts"
std::string counted(std::int64_t count, std::string_view noun);

/// "18.24 ms", or nothing if the clock is unknown.
std::string latency(Cycles cycles, const Target& target);

/// "189,728 B (185.3 KiB)"
std::string describe_bytes(Bytes bytes);

/// "arena 189,728 B (185.3 KiB) in sram, 9,120,400 cycles (18.24 ms)", with no end of line.
std::string describe_cost(const Schedule& schedule);

/// The model and the target, then the notes.
std::string summarize_problem(const Problem& problem);
std::string summarize_notes(const Problem& problem);

/// A table of points spread along the frontier, with the chosen one marked.
std::string summarize_frontier(const Frontier& frontier, const Target& target, std::optional<Point> chosen);

/// A table of the schedule's cascades.
std::string summarize_plans(const Schedule& schedule);

/// What fills memory at the peak, and why the cascade there starts and ends where it does.
std::string summarize_peak(const Schedule& schedule, const SearchSpace& space);

/// Why even this schedule, the smallest, does not fit. It has no final end of line.
std::string summarize_shortfall(const Schedule& least, Bytes budget, const SearchSpace& space);

}  // namespace sluice::cli
