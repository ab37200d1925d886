#pragma once

#include <string_view>

#include "sluice/shape.h"

namespace sluice::npu {

/// Feature maps are stored in bricks of this many channels.
inline constexpr int brick = 16;

/// Maps with fewer channels than this would be mostly padding in bricks, and are packed as NHWC.
inline constexpr int packed_channels = 8;

/// A larger kernel is run in pieces of this height and width, each of which reads the input again.
inline constexpr int subkernel = 8;

struct Extents {
  std::int64_t height = 1;
  std::int64_t width = 1;
  std::int64_t depth = 1;

  double area() const { return static_cast<double>(height) * static_cast<double>(width); }
  double volume() const { return area() * static_cast<double>(depth); }
};

inline constexpr Extents largest_block{32, 64, 128};

/// The cycles that the output unit spends on an element: the larger of its operation's and its activation's.
struct OutputCycles {
  double binary_32_bit;
  double multiply;  ///< Also the scaling of a 40-bit accumulator.
  double add;
  double max_pool;
  double other;
  double clamp;
  double table;
};

/// The shared RAM is given out in multiples of these many banks of 1 KiB.
struct BankGranules {
  int input;
  int input_32_bit;
  int accumulators_32_bit;
  int accumulators_40_bit;
};

struct Accelerator {
  std::string_view name;
  int cores;
  int port_bytes;
  Extents micro_block;  ///< The outputs that one core works on at once.
  int banks;            ///< Those left for inputs and accumulators, after the output buffer and the table.
  BankGranules granules;
  OutputCycles output;
  int pool_cycles;  ///< For a micro-block to take in one byte of each of its elements.
};

/// Throws InputError, listing the valid names.
const Accelerator& find_accelerator(std::string_view name);

}  // namespace sluice::npu
