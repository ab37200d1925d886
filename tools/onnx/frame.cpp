#include "tools/onnx/frame.h"

#include <numeric>

namespace sluice::from_onnx {

Frame Frame::plain(int rank) {
  Frame frame{PerAxis<int>(rank), rank};
  std::iota(frame.axes.begin(), frame.axes.end(), 0);
  return frame;
}

Frame Frame::image(int rank) {
  if (rank == 3) return {{0, 3, 1}, 4};
  Frame frame = plain(rank);
  if (rank > 3) std::rotate(frame.axes.begin() + 1, frame.axes.end() - 1, frame.axes.end());
  return frame;
}

Shape Frame::place(const Shape& values, std::int64_t fill) const {
  Shape placed(rank, fill);
  for (int axis = 0; axis < axes.size(); ++axis) placed[axes[axis]] = values[axis];
  return placed;
}

PerAxis<int> Frame::place_axes(const PerAxis<int>& some) const {
  PerAxis<int> placed;
  for (int stored = 0; stored < rank; ++stored) {
    if (std::ranges::any_of(some, [&](int axis) { return axes[axis] == stored; })) placed.push_back(stored);
  }
  return placed;
}

Frame Frame::tight() const {
  Frame frame{{}, static_cast<int>(axes.size())};
  for (const int axis : axes) {
    frame.axes.push_back(
        static_cast<int>(std::ranges::count_if(axes, [&](int other) { return other < axis; })));
  }
  return frame;
}

Frame Frame::without(const PerAxis<int>& dropped) const {
  Frame frame{{}, rank};
  for (int axis = 0; axis < axes.size(); ++axis) {
    if (std::ranges::count(dropped, axis) == 0) frame.axes.push_back(axes[axis]);
  }
  return frame;
}

}  // namespace sluice::from_onnx
