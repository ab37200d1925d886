#pragma once

#include "tools/pointwise/packing.h"

// Strassen's algorithm cuts inputs, weights and results into quarters, and needs seven products of quarters
// where the plain way needs eight. Its operands still fit 16 bits, so all stays exact. A matrix's
// quarters are numbered row by row:
//
//     inputs     the two pixels of a pair, by the halves of their channels
//     weights    those halves, by the left and right halves of each group of output channels
//     results    the two pixels, by the left and right halves

namespace sluice::pointwise {

/// For each product, the quarters that add up to its operands.
inline constexpr std::array<int, 4> strassen_inputs[strassen_products] = {
    {1, 0, 0, 1}, {0, 0, 1, 1}, {1, 0, 0, 0}, {0, 0, 0, 1}, {1, 1, 0, 0}, {-1, 0, 1, 0}, {0, 1, 0, -1}};
inline constexpr std::array<int, 4> strassen_weights[strassen_products] = {
    {1, 0, 0, 1}, {1, 0, 0, 0}, {0, 1, 0, -1}, {-1, 0, 1, 0}, {0, 0, 0, 1}, {1, 1, 0, 0}, {0, 0, 1, 1}};

/// For each quarter of the results, the products that add up to it.
inline constexpr std::array<int, strassen_products> strassen_results[4] = {
    {1, 0, 0, 1, -1, 0, 1}, {0, 0, 1, 0, 1, 0, 0}, {0, 1, 0, 1, 0, 0, 0}, {1, -1, 1, 0, 0, 1, 0}};

/// A panel for each panel of left halves. It has a bias and weights for each product, and then any ScaleRows
/// of the left half and of the right.
class StrassenFilter {
 public:
  /// Takes the whole groups of a filter that is packed for pairs.
  StrassenFilter(const PackedFilter& filter, std::int64_t group_channels);

  /// For a channel in the left half of its group.
  const std::int32_t* column(std::int64_t channel) const { return &panels_[index(channel)]; }

 private:
  std::int64_t index(std::int64_t channel) const {
    return panel_column((channel & -(2 * half_)) / 2 + (channel & (half_ - 1)), rows_);
  }

  std::int64_t half_;  ///< Of a group: a power of two.
  std::int64_t rows_;
  AlignedWords panels_;
};

}  // namespace sluice::pointwise
