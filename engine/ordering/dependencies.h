#pragma once

#include <boost/container/small_vector.hpp>
#include <span>
#include <vector>

#include "sluice/order.h"

namespace sluice::ordering {

using Ids = boost::container::small_vector<int, 4>;

/// A part, as far as its place in an order matters. Bytes are those of the fast region.
struct Node {
  Ids before;  ///< The parts that it waits for, ascending.
  Ids after;
  Ids frees;  ///< The tensors that it could be the last to read.
  Bytes read = 0;
  Bytes made = 0;
  Bytes unread = 0;  ///< The share of `made` that dies at once.
  Bytes scratch = 0;
  Sharing sharing = Sharing::none;
};

struct Dependencies {
  Dependencies(const Graph& graph, const Target& target);

  /// Each part straight after those it waits for, which go by ascending `rank`.
  Order depth_first(std::span<const std::int64_t> rank) const;

  std::vector<Node> nodes;
  /// Runs of the graph's order that hold the same parts in every order.
  std::vector<Range> segments;
  std::vector<Bytes> bytes;  ///< Per tensor.
  std::vector<int> readers;  ///< Per tensor: the nodes that list it in `frees`.
  Bytes resident = 0;        ///< In use before the first part.
};

/// Follows the bytes in use as parts run, within one segment or from the start.
class Tally {
 public:
  struct Step {
    Bytes rise = 0;    ///< Above what was in use, while the part runs.
    Bytes growth = 0;  ///< After it.
  };

  explicit Tally(const Dependencies& dependencies)
      : dependencies_(dependencies), readers_(dependencies.readers) {}

  Step preview(PartId part) const;
  void run(PartId part);
  void undo(PartId part);

  /// All of these parts as one step. It leaves the tally as it was.
  Step preview(std::span<const PartId> parts);

 private:
  const Dependencies& dependencies_;
  std::vector<int> readers_;
};

}  // namespace sluice::ordering
