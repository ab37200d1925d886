#pragma once

#include <span>
#include <vector>

#include "sluice/shape.h"

namespace sluice::partitioner {

/// Something that takes room on a device and gives it work.
struct Item {
  Bytes bytes = 0;
  std::int64_t cost = 0;
};

/// A device for every item, whether or not it has room.
struct Packing {
  std::vector<int> devices;
  Bytes overflow = 0;  ///< Summed over the devices.
  std::int64_t max_cost = 0;
  bool proven = false;  ///< No packing that fits is better.

  bool better_than(const Packing& other) const {
    return std::pair(overflow, max_cost) < std::pair(other.overflow, other.max_cost);
  }
};

/// Works out the figures of an assignment.
Packing measure(std::span<const Item> items, std::span<const Bytes> capacities, std::vector<int> devices);

/// No packing has a smaller `max_cost`, even with unlimited memory.
std::int64_t least_max_cost(std::span<const Item> items, int devices);

/// The best packing that a fixed effort finds, and none worse than any of `starts`. There must be a device.
Packing pack(std::span<const Item> items, std::span<const Bytes> capacities,
             std::vector<Packing> starts = {});

/// An item that a packing has no room for.
struct Leftover {
  int item = 0;
  int device = 0;
  Bytes missing = 0;
};

/// The largest item if it fits no device even alone; else the largest on the device that overflows most.
Leftover leftover(std::span<const Item> items, std::span<const Bytes> capacities, const Packing& packing);

/// Improves a packing by simulated annealing. It stops early if it fits with a `max_cost` of `enough`.
Packing anneal(std::span<const Item> items, std::span<const Bytes> capacities, Packing start,
               std::int64_t enough);

}  // namespace sluice::partitioner
