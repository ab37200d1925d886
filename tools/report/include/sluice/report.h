#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sluice/frontier.h"
#include "sluice/search_options.h"
#include "sluice/threads.h"

namespace sluice {

struct ReportOptions {
  std::optional<Bytes> budget;  ///< The page opens at the fastest schedule within it, or else the smallest.
  std::vector<std::string> notes;
  SearchSpace space;  ///< The one that was searched.
  Threads threads;
};

/// One HTML page that needs no other file. It plots every point, and holds the schedules of all of them or,
/// for a large network, of some that are spread along the frontier. Throws Error if Sluice was built without
/// D3.
std::string report_page(const Frontier& frontier, const ReportOptions& options = {});

}  // namespace sluice
