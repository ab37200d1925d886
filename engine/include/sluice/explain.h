#pragma once

#include <string>
#include <vector>

#include "sluice/schedule.h"
#include "sluice/search_options.h"

namespace sluice {

/// One buffer's share of a plan's memory.
struct Holder {
  int buffer = 0;    ///< An index into Schedule::buffers.
  Bytes bytes = 0;   ///< Less those that it shares with other holders, so that all add up to the memory.
  std::string name;  ///< Of its tensor or, for scratch, its part.
  std::string use;   ///< Why it is alive: "graph input", "ring of 1x3x112x32", "waits for 'add_3'".
};

/// Why a cascade does not reach across one of its ends.
struct Cut {
  enum class Reason {
    edge,          ///< There is no part on the other side.
    runs_whole,    ///< A part cannot be striped.
    view,          ///< A part takes no memory and no time on its own.
    read_whole,    ///< Each step of a part needs all of the tensor.
    needed_whole,  ///< The tensor is a graph output, or kept.
    read_later,    ///< The tensor has a reader that is further on.
    too_long,      ///< SearchSpace::max_cascade.
    no_gain,       ///< Nothing is in the way, but it would cost more memory or more cycles.
  };

  Reason reason = Reason::edge;
  std::string why;  ///< The same in words, with names.
};

struct Explanation {
  int plan = 0;
  std::vector<Holder> holders;  ///< Largest first.
  Cut start;
  Cut end;
};

/// The first plan that needs as much memory as the whole schedule, or 0 if there are no plans.
int peak_plan(const Schedule& schedule);

/// What fills the fast region during one plan of a schedule that was found in this space, and why that plan
/// starts and ends where it does.
Explanation explain(const Schedule& schedule, int plan, const SearchSpace& space = {});

}  // namespace sluice
