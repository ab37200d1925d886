#include <map>

#include "sluice/describe.h"
#include "tools/run/numbers.h"
#include "tools/run/operation.h"

namespace sluice::kernels {
namespace {

static_assert(SL_MAX_RANK == max_rank);

const sl_named_kernel* family_of(DataType type) {
  require(is_small_integer(type) || type == DataType::float32, "there is no kernel for ", to_string(type));
  if (type == DataType::float32) return sluice_kernels_float;
  return type == DataType::int16 ? sluice_kernels_16 : sluice_kernels_8;
}

void check_size(const Tensor& tensor) {
  Shape shape = tensor.shape;
  for (std::int64_t& extent : shape) extent = std::max<std::int64_t>(extent, 1);
  require(volume(shape) <= max_elements, "a tensor has more than ", max_elements, " elements");
}

Kernel choose(const Operation& operation) {
  if (std::optional<Kernel> kernel = prepare_scalar(operation)) return std::move(*kernel);
  require(operation.op.kind != Op::opaque, "there is no such kernel");
  switch (operation.op.kind) {
    case Op::conv2d:
    case Op::depthwise_conv2d:
    case Op::transposed_conv2d:
    case Op::fully_connected:
      return prepare_filter(operation);
    case Op::batch_matmul:
      return prepare_matmul(operation);
    case Op::average_pool:
    case Op::max_pool:
      return prepare_pool(operation);
    case Op::add:
    case Op::sub:
    case Op::mul:
    case Op::div:
    case Op::minimum:
    case Op::maximum:
    case Op::squared_difference:
    case Op::prelu:
      return prepare_binary(operation);
    case Op::mean:
    case Op::sum:
    case Op::reduce_max:
    case Op::arg_max:
      return prepare_reduction(operation);
    case Op::softmax:
      return prepare_softmax(operation);
    case Op::normalize:
      return prepare_normalize(operation);
    case Op::local_response:
      return prepare_local_response(operation);
    case Op::resize_bilinear:
      return prepare_bilinear(operation);
    case Op::resize_nearest:
    case Op::pad:
    case Op::concat:
    case Op::split:
    case Op::slice:
    case Op::transpose:
      return prepare_move(operation);
    case Op::gather:
      return prepare_gather(operation);
    case Op::reshape:
      require(operation.input().type == operation.output().type, "it changes the type");
      return find_kernel("reshape", DataType::int8);
    default:
      return prepare_unary(operation);
  }
}

Kernel prepare_part(const Graph& graph, const Part& part) {
  Part described = part;
  describe(graph, described);
  for (const auto* operands : {&part.inputs, &part.outputs}) {
    for (const TensorId id : *operands) check_size(graph.tensors[id]);
  }
  const Operation operation{graph, part};
  Kernel kernel = choose(operation);
  for (int i = 0; i < kernel.inputs; ++i) {
    if (operation.input(i).role == Role::constant) require_values(operation.input(i));
    require(volume(operation.input(i).shape) > 0 || volume(operation.output().shape) == 0 ||
                kernel.name == "move",
            "its input is empty");
  }
  if (!part.reduction) return kernel;
  require(described.reduction && part.propagators == described.propagators &&
              part.reduction->accumulator_bytes == described.reduction->accumulator_bytes,
          "its kernel cannot stream that reduction");
  for (int axis = 0; axis < operation.input().shape.size(); ++axis) {
    if (part.propagators[0][axis].axis == operation.output().shape.size()) kernel.streamed_axis = axis;
  }
  return kernel;
}

std::string_view operation_name(const Part& part) {
  return part.op.name.empty() ? to_string(part.op.kind) : part.op.name;
}

}  // namespace

Kernel find_kernel(std::string_view name, DataType type) {
  const sl_named_kernel* kernel = family_of(type);
  while (kernel->name != nullptr && kernel->name != name) ++kernel;
  require(kernel->name != nullptr, "there is no kernel for ", to_string(type));
  return {.name = kernel->name, .function = SL_HAS_AVX2 ? kernel->avx2 : kernel->plain, .type = type};
}

void require_alike(DataType input, DataType output) {
  require(family_of(input) == family_of(output), "there is no kernel from ", to_string(input), " to ",
          to_string(output));
}

Kernel find_two_input_kernel(std::string_view name, const Operation& operation) {
  const DataType type = operation.output().type;
  for (const int input : {0, 1}) require_alike(operation.input(input).type, type);
  Kernel kernel = find_kernel(name, type);
  kernel.inputs = 2;
  return kernel;
}

void require_values(const Tensor& tensor) {
  require(tensor.role == Role::constant, "its weights or indices are not constant");
  require(std::ssize(tensor.contents.bytes) == plain_bytes(tensor), "the model lacks its constants' values");
}

sl_window window_of(const Window& window, int axis) {
  return {static_cast<std::int32_t>(window.kernel[axis]), static_cast<std::int32_t>(window.stride[axis]),
          static_cast<std::int32_t>(window.dilation[axis]), static_cast<std::int32_t>(window.padding[axis])};
}

std::vector<Kernel> prepare(const Graph& graph, Families families, std::string_view refusal) {
  std::vector<Kernel> kernels;
  std::map<std::pair<std::string_view, std::string>, std::vector<const Part*>> refused;
  for (const Part& part : graph.parts) {
    try {
      kernels.push_back(prepare_part(graph, part));
      const DataType type = kernels.back().type;
      require(families == Families::all || element_bytes(type) == 1, "it computes in ", to_string(type));
    } catch (const InputError& reason) {
      refused[{operation_name(part), reason.what()}].push_back(&part);
    }
  }
  if (refused.empty()) return kernels;
  std::ostringstream list;
  for (const auto& [fault, parts] : refused) {
    list << "\n  " << fault.first << " ('" << parts[0]->name << "'";
    if (parts.size() > 1) list << " and " << parts.size() - 1 << " more";
    list << "): " << fault.second;
  }
  throw InputError(refusal, ":", list.str());
}

sl_layout layout_of(const Tensor& tensor, const Shape& buffer) {
  const auto& zero_points = tensor.quantization.zero_points;
  const bool shifted = is_small_integer(tensor.type) && !zero_points.empty();
  sl_layout layout{.rank = static_cast<std::uint8_t>(std::max<std::size_t>(tensor.shape.size(), 1)),
                   .bytes = static_cast<std::uint8_t>(element_bytes(tensor.type)),
                   .is_signed = tensor.type != DataType::uint8,
                   .zero_point = shifted ? static_cast<std::int32_t>(zero_points[0]) : 0,
                   .size = {1},
                   .extent = {1}};
  for (int axis = 0; axis < tensor.shape.size(); ++axis) {
    layout.size[axis] = static_cast<std::int32_t>(tensor.shape[axis]);
    layout.extent[axis] = static_cast<std::int32_t>(buffer[axis]);
  }
  return layout;
}

sl_layout sums_layout(const Graph& graph, const Part& part, const Shape& buffer) {
  sl_layout layout = layout_of(graph.tensors[part.outputs[0]], buffer);
  layout.bytes = static_cast<std::uint8_t>(part.reduction->accumulator_bytes);
  return layout;
}

sl_box box_of(const Box& box, int rank) {
  sl_box result{.rank = std::max(rank, 1), .end = {1}};
  for (int axis = 0; axis < rank; ++axis) {
    result.begin[axis] = static_cast<std::int32_t>(box[axis].begin);
    result.end[axis] = static_cast<std::int32_t>(box[axis].end);
  }
  return result;
}

}  // namespace sluice::kernels
