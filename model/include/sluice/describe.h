#pragma once

#include <optional>
#include <span>

#include "sluice/graph.h"

// What each Op means for shapes and stripes. The builder and every file reader go through here.
//
// On top of operator.h:
// - Window::padding of a transposed convolution is cut from its result, and may be negative to extend it.
// - batch_matmul: `axes` lists the inputs (0, 1) whose last two axes are swapped.
// - slice: `begin` and `step` have an entry per input axis. A step of 0 reads one position and drops the
// axis.
// - fully_connected: the output is any shape of whole rows of O elements.
// - Global pools, mean, sum, reduce_max, fully_connected and ungrouped 1x1 convolutions have a Reduction.
//   It follows one axis of input 0, the outermost that is summed over and longer than 1. Each step
//   sums over its box of that input, so one position of the reduction may stand for many terms.

namespace sluice {

/// The shape of the operator's result, with reduced axes kept. There is none for the kinds that are told
/// their shape: resize, pad, slice, split, reshape and opaque. Throws InputError if the inputs do not suit.
std::optional<Shape> infer_shape(const Graph& graph, const Operator& op, std::span<const TensorId> inputs);

/// Sets the propagators, whole axes, reduction and sharing of a part from its operator and its tensors,
/// whose types and quantization must be final. An opaque part is left as it is. Throws InputError, naming
/// the part, if attributes and shapes disagree.
void describe(const Graph& graph, Part& part);

/// Describes a part of any kind that works element by element, on any number of inputs that broadcast.
void describe_elementwise(const Graph& graph, Part& part);

/// Throws InputError, naming the tensor, unless the shape is within the limits of graph.h.
void check_shape(const Shape& shape, std::string_view name);

/// The shape of a result. Throws InputError if there are too many extents.
Shape to_shape(std::span<const std::int64_t> extents);

/// Counts a negative axis from the last. Throws InputError if there is no such axis.
int axis_within(std::int64_t axis, int rank);

/// NumPy's broadcasting. Throws InputError if the shapes do not suit.
Shape broadcast(const Shape& left, const Shape& right);

/// The window, padded as TensorFlow's SAME pads an NHWC image: the odd position goes last.
Window same_padding(Window window, const Shape& image);

/// The same for a transposed convolution, whose output is then its input times its stride.
Window same_transposed_padding(const Window& window);

/// The window of a transposed convolution, with the padding at the end that gives this output size.
Window padded_to_fit(Window window, const Shape& image, std::int64_t height, std::int64_t width);

}  // namespace sluice
