#pragma once

#include <set>

#include "sluice/loop_nest.h"
#include "tools/emit/constants.h"
#include "tools/emit/interface.h"

namespace sluice::emit {

/// The C of a schedule, as it is gathered plan by plan.
struct Program {
  const Schedule& schedule;
  const Graph& graph;
  std::vector<kernels::Kernel> kernels;
  Interface interface;
  Constants constants;
  std::set<std::string> sources;  ///< The shipped files that the text needs.
  std::string text;
  // The sizes of the arrays on the stack.
  int buffers = 1;
  int bands = 1;
  int fetches = 1;
};

/// The entries of sl_run's `fetched` that a plan uses, by when they start again.
struct Fetches {
  std::vector<int> each_plan;
  std::vector<int> each_band;

  int count() const { return static_cast<int>(each_plan.size() + each_band.size()); }
};

/// The axes of a copied input along which its box moves from tick to tick.
PerAxis<int> moving_axes(const Graph& graph, const StageNest& stage, int input);

/// Throws InputError unless the tiling can be followed in 32 bits.
void check_range(const Tiling& tiling);

/// An initializer for an sl_buffer that holds a tensor by position.
std::string home_initializer(Program& program, int buffer, int indent);

/// Adds the tables of a stage, as the variable `stage<PartId>`.
void define_stage(Program& program, const StageNest& stage, Fetches& fetches);

/// Adds the stages and loops of a plan, as the function `plan<number>`.
void define_plan(Program& program, int number, const LoopNest& nest);

}  // namespace sluice::emit
