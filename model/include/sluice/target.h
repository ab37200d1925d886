#pragma once

#include <memory>
#include <string>
#include <vector>

#include "sluice/cost_model.h"
#include "sluice/kernel.h"
#include "sluice/layout.h"

namespace sluice {

/// An index into Target::regions.
using RegionId = int;

/// Where an external tensor lives: with the caller.
inline constexpr RegionId external_region = -1;

inline constexpr Bytes unlimited = Bytes{1} << 60;

/// A memory.
struct Region {
  std::string name;
  Bytes size = unlimited;
  double read_bandwidth = 1;  ///< Bytes a cycle.
  double write_bandwidth = 1;
  Cycles read_latency = 0;  ///< Paid by each copy.
  Cycles write_latency = 0;
  Bytes burst = 1;
};

/// What the hardware, and the compiler that follows the schedule, can do.
struct Capabilities {
  bool rolling_buffers = true;
  bool copies = true;     ///< Inputs can be copied into the fast region.
  bool prefetch = true;   ///< Copies run beside compute, so slices are double-buffered.
  bool reorder = true;    ///< Parts may run in another order than the graph's.
  bool views = true;      ///< See Sharing::view.
  bool in_place = true;   ///< See Sharing::in_place.
  bool overwrite = true;  ///< A plan's output can replace the rows of an input that it has finished with.
  bool streamed_reductions = true;  ///< See Reduction.
};

struct Target {
  std::string name;
  std::vector<Region> regions;
  RegionId fast_region = 0;      ///< Where cascades keep their buffers. The frontier counts its bytes.
  RegionId constant_region = 0;  ///< The home of constants that name none.
  /// A second home for activations that name none, used when the fast region is short.
  std::optional<RegionId> spill_region;
  Bytes alignment = 1;
  /// Rolling and recompute buffers round their innermost axis up to a multiple of this.
  std::int64_t buffer_channels = 1;
  Cycles step_cycles = 150;     ///< The overhead of starting a step.
  bool separate_ports = false;  ///< Regions carry their traffic side by side, not one after another.
  double clock_hz = 0;          ///< For showing latency; 0 if unknown.
  Layout activation_layout;     ///< For tensors that have none of their own.
  Layout weight_layout;
  std::vector<Kernel> kernels;
  Capabilities capabilities;
  std::shared_ptr<const CostModel> cost_model = std::make_shared<BlockTableModel>();

  /// Throws InputError, listing the valid names, if there is no such region.
  RegionId region(std::string_view name) const;
};

/// Throws InputError, naming the field, unless the target makes sense.
void validate(const Target& target);

/// Where a tensor may live whole: its first choice, and perhaps a region to spill to.
struct Homes {
  RegionId usual = 0;
  std::optional<RegionId> spill;
};

Homes homes(const Tensor& tensor, const Target& target);

}  // namespace sluice
