#include "engine/verify/contents.h"

namespace sluice::replay {
namespace {

/// The number of positions in both boxes.
std::int64_t overlap(const Box& a, const Box& b) {
  std::int64_t count = 1;
  for (int axis = 0; axis < a.size() && count > 0; ++axis) {
    count *= Range{std::max(a[axis].begin, b[axis].begin), std::min(a[axis].end, b[axis].end)}.size();
  }
  return count;
}

/// Grows `box` by `other` if the two make one box.
bool join(Box& box, const Box& other) {
  const auto [mine, theirs] = std::mismatch(box.begin(), box.end(), other.begin());
  if (mine == box.end() || (mine->end != theirs->begin && theirs->end != mine->begin)) return false;
  if (!std::equal(mine + 1, box.end(), theirs + 1)) return false;
  *mine = {std::min(mine->begin, theirs->begin), std::max(mine->end, theirs->end)};
  return true;
}

template <class Visit>
void unwrap(const Shape& ring, Box& positions, Shape& offset, int axis, const Visit& visit) {
  while (axis < ring.size() && positions[axis].end <= ring[axis]) ++axis;
  if (axis == ring.size()) return visit(positions, offset);
  const Range whole = positions[axis];
  positions[axis].end = ring[axis];
  unwrap(ring, positions, offset, axis + 1, visit);
  positions[axis] = {0, whole.end - ring[axis]};
  offset[axis] += ring[axis];
  unwrap(ring, positions, offset, axis + 1, visit);
  positions[axis] = whole;
  offset[axis] -= ring[axis];
}

/// Cuts an operand's box where it wraps around, and calls `visit(positions, offset)` on each piece.
template <class Visit>
void for_each_piece(const Operand& operand, const Visit& visit) {
  if (is_empty(operand.box)) return;
  Box positions;
  Shape offset;
  for (int axis = 0; axis < operand.box.size(); ++axis) {
    positions.push_back({operand.start[axis], operand.start[axis] + operand.box[axis].size()});
    offset.push_back(operand.box[axis].begin - operand.start[axis]);
  }
  unwrap(operand.shape, positions, offset, 0, visit);
}

}  // namespace

bool Contents::holds(const Operand& operand, Version version) const {
  std::int64_t missing = 0;
  for_each_piece(operand, [&](const Box& positions, const Shape& offset) {
    missing += overlap(positions, positions);
    for (const Patch& patch : patches_) {
      if (patch.version == version && patch.offset == offset) missing -= overlap(patch.positions, positions);
    }
  });
  return missing == 0;
}

void Contents::put(const Operand& operand, Version version) {
  for_each_piece(operand, [&](const Box& positions, const Shape& offset) {
    erase(positions);
    add({positions, offset, version});
  });
}

void Contents::add(Patch patch) {
  for (std::size_t i = 0; i < patches_.size();) {
    const Patch& other = patches_[i];
    if (other.version == patch.version && other.offset == patch.offset &&
        join(patch.positions, other.positions)) {
      patches_.erase(patches_.begin() + i);
      i = 0;
    } else {
      ++i;
    }
  }
  patches_.push_back(std::move(patch));
}

void Contents::erase(const Box& positions) {
  leftovers_.clear();
  for (std::size_t i = patches_.size(); i-- > 0;) {
    Patch& patch = patches_[i];
    if (overlap(patch.positions, positions) == 0) continue;
    for (int axis = 0; axis < positions.size(); ++axis) {
      Range& rest = patch.positions[axis];
      const Range cut = positions[axis];
      for (const Range side : {Range{rest.begin, cut.begin}, Range{cut.end, rest.end}}) {
        if (!side.empty()) leftovers_.emplace_back(patch).positions[axis] = side;
      }
      rest = {std::max(rest.begin, cut.begin), std::min(rest.end, cut.end)};
    }
    patches_.erase(patches_.begin() + i);
  }
  for (const Patch& leftover : leftovers_) add(leftover);
}

void Contents::erase(const Shape& shape, Box positions, int axis, Range span) {
  if (span.empty() || patches_.empty()) return;
  if (axis == shape.size()) return erase(positions);
  const std::int64_t stride = volume(Shape(shape.begin() + axis + 1, shape.end()));
  const Range whole_rows{ceil_div(span.begin, stride), span.end / stride};
  positions[axis] = whole_rows;
  if (!whole_rows.empty()) erase(positions);
  for (const std::int64_t row : {whole_rows.begin - 1, whole_rows.end}) {
    positions[axis] = {row, row + 1};
    erase(shape, positions, axis + 1,
          Range{span.begin - row * stride, span.end - row * stride}.clipped(stride));
  }
}

}  // namespace sluice::replay
