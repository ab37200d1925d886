#include "sluice/builder.h"

#include "sluice/error.h"
#include "tools/python/bindings.h"

namespace sluice::python {
namespace {

using Size = std::int64_t;
using Tensors = std::vector<TensorId>;
using PairArgument = std::variant<Size, std::array<Size, 2>>;
using PaddingArgument = std::variant<std::string, std::array<Size, 4>>;
using ActivationArgument = std::optional<std::variant<std::string, std::array<float, 2>>>;

std::array<Size, 2> pair_of(const PairArgument& given) {
  const Size* both = std::get_if<Size>(&given);
  return both ? std::array{*both, *both} : std::get<1>(given);
}

Activation activation_of(const ActivationArgument& given) {
  if (!given) return {};
  if (const auto* limits = std::get_if<1>(&*given)) return {(*limits)[0], (*limits)[1]};
  const std::string& name = std::get<std::string>(*given);
  if (name == "relu") return relu;
  if (name == "relu6") return relu6;
  throw InputError("an activation is 'relu', 'relu6' or (low, high), not '", name, "'");
}

Convolution sliding(const PairArgument& kernel, const PairArgument& stride, const PairArgument& dilation,
                    const PaddingArgument& padding) {
  Convolution result{.window = {pair_of(kernel), pair_of(stride), pair_of(dilation)},
                     .padding = Padding::given};
  if (const auto* sides = std::get_if<1>(&padding)) {
    result.window.padding = *sides;
  } else if (const std::string& name = std::get<std::string>(padding); name == "same") {
    result.padding = Padding::same;
  } else if (name != "valid") {
    throw InputError("padding is 'same', 'valid' or (top, left, bottom, right), not '", name, "'");
  }
  return result;
}

void bind_tensor_methods(nb::class_<Builder>& builder) {
  builder.def(
      "input",
      [](Builder& self, std::string name, const Shape& shape, std::string_view type,
         std::optional<Quantization> quantization) {
        return self.input(std::move(name), shape, data_type_named(type),
                          quantization.value_or(Quantization()));
      },
      "name"_a, "shape"_a, "dtype"_a = "int8", "quantization"_a = nb::none());
  builder.def(
      "constant",
      [](Builder& self, const ArrayArgument& values, std::optional<Quantization> quantization) {
        const auto array = std::make_shared<Array>(array_of(values));
        return self.constant(array->shape, array->type, quantization.value_or(Quantization()),
                             {array->bytes, array});
      },
      "values"_a, "quantization"_a = nb::none(), "A constant with these values.");
  builder.def(
      "weightless",
      [](Builder& self, const Shape& shape, std::string_view type) {
        return self.constant(shape, data_type_named(type));
      },
      "shape"_a, "dtype"_a = "int8", "A constant without values, which is enough for planning.");
  builder.def(
      "mark",
      [](Builder& self, TensorId id, std::optional<std::string> name, std::optional<bool> kept,
         std::optional<bool> external, std::optional<std::vector<std::string>> homes) {
        Tensor& tensor = self.tensor(id);
        tensor.name = name.value_or(tensor.name);
        tensor.kept = kept.value_or(tensor.kept);
        tensor.external = external.value_or(tensor.external);
        tensor.homes = homes.value_or(tensor.homes);
        return id;
      },
      "tensor"_a, nb::kw_only(), "name"_a = nb::none(), "kept"_a = nb::none(), "external"_a = nb::none(),
      "homes"_a = nb::none(), "Changes these fields of a tensor, and gives the tensor back.");
  builder.def("shape", &Builder::shape, "tensor"_a);
}

void bind_window_methods(nb::class_<Builder>& builder) {
  for (const auto& [name, method] :
       {std::pair("conv2d", &Builder::conv2d), std::pair("depthwise_conv2d", &Builder::depthwise_conv2d),
        std::pair("transposed_conv2d", &Builder::transposed_conv2d)}) {
    builder.def(
        name,
        [method = method](Builder& self, TensorId image, Size channels, const PairArgument& kernel,
                          const PairArgument& stride, const PairArgument& dilation,
                          const PaddingArgument& padding, Size groups, const ActivationArgument& activation,
                          bool bias) {
          const Convolution slide = sliding(kernel, stride, dilation, padding);
          return (self.*method)(
              image, {channels, slide.window, slide.padding, groups, activation_of(activation), bias});
        },
        "image"_a, "channels"_a = 0, "kernel"_a = 1, "stride"_a = 1, nb::kw_only(), "dilation"_a = 1,
        "padding"_a = "same", "groups"_a = 1, "activation"_a = nb::none(), "bias"_a = true,
        "Its weights have no values. 0 channels are as many as the image has.");
  }
  for (const auto& [name, method] :
       {std::pair("average_pool", &Builder::average_pool), std::pair("max_pool", &Builder::max_pool)}) {
    builder.def(
        name,
        [method = method](Builder& self, TensorId image, const PairArgument& kernel,
                          const std::optional<PairArgument>& stride, const PaddingArgument& padding) {
          const Convolution slide = sliding(kernel, stride.value_or(kernel), 1, padding);
          return (self.*method)(image, slide.window, slide.padding);
        },
        "image"_a, "kernel"_a, "stride"_a = nb::none(), nb::kw_only(), "padding"_a = "valid",
        "The stride is the kernel, unless it is given.");
  }
}

TensorId apply_operator(Builder& self, std::string_view kind, Tensors inputs, std::string name,
                        std::optional<Shape> shape, std::optional<std::string_view> type,
                        std::optional<Quantization> quantization, const PairArgument& kernel,
                        const PairArgument& stride, const PairArgument& dilation,
                        const std::array<Size, 4>& padding, Size groups, const ActivationArgument& activation,
                        const PerAxis<int>& axes, float alpha, float beta) {
  const Operator op{.kind = op_named(kind),
                    .window = sliding(kernel, stride, dilation, padding).window,
                    .groups = groups,
                    .activation = activation_of(activation),
                    .axes = axes,
                    .alpha = alpha,
                    .beta = beta};
  return self.apply(op, std::move(inputs),
                    {std::move(shape), std::move(name),
                     type ? std::optional(data_type_named(*type)) : std::nullopt, std::move(quantization)});
}

void bind_other_methods(nb::class_<Builder>& builder) {
  builder.def("apply", apply_operator, "kind"_a, "inputs"_a, nb::kw_only(), "name"_a = "",
              "shape"_a = nb::none(), "dtype"_a = nb::none(), "quantization"_a = nb::none(), "kernel"_a = 1,
              "stride"_a = 1, "dilation"_a = 1, "padding"_a = nb::make_tuple(0, 0, 0, 0), "groups"_a = 1,
              "activation"_a = nb::none(), "axes"_a = nb::tuple(), "alpha"_a = 0.0, "beta"_a = 0.0,
              "Any operator, such as 'tanh' or 'conv2d', on tensors that exist, weights included.");
  for (const auto& [name, method] : {std::pair("add", &Builder::add), std::pair("mul", &Builder::mul)}) {
    builder.def(
        name,
        [method = method](Builder& self, TensorId left, TensorId right,
                          const ActivationArgument& activation) {
          return (self.*method)(left, right, activation_of(activation));
        },
        "left"_a, "right"_a, nb::kw_only(), "activation"_a = nb::none());
  }
  builder.def(
      "fully_connected",
      [](Builder& self, TensorId rows, Size channels, const ActivationArgument& activation) {
        return self.fully_connected(rows, channels, activation_of(activation));
      },
      "rows"_a, "channels"_a, nb::kw_only(), "activation"_a = nb::none());
  builder.def(
      "resize",
      [](Builder& self, TensorId image, Size height, Size width, bool bilinear, Sampling sampling) {
        return self.resize(bilinear ? Op::resize_bilinear : Op::resize_nearest, image, height, width,
                           sampling);
      },
      "image"_a, "height"_a, "width"_a, nb::kw_only(), "bilinear"_a = false, "sampling"_a = "asymmetric");
  builder.def("batch_matmul", &Builder::batch_matmul, "left"_a, "right"_a)
      .def("mean", &Builder::mean, "input"_a, "axes"_a, "keep_axes"_a = true)
      .def("softmax", &Builder::softmax, "input"_a, "axis"_a = -1)
      .def("pad", &Builder::pad, "input"_a, "before"_a, "after"_a)
      .def("concat", &Builder::concat, "inputs"_a, "axis"_a)
      .def("split", &Builder::split, "input"_a, "axis"_a, "sizes"_a)
      .def("slice", &Builder::slice, "input"_a, "begin"_a, "shape"_a, "step"_a = nb::tuple())
      .def("reshape", &Builder::reshape, "input"_a, "shape"_a)
      .def("transpose", &Builder::transpose, "input"_a, "order"_a)
      .def("gather", &Builder::gather, "table"_a, "indices"_a, "axis"_a = 0)
      .def("custom", &Builder::custom, "operation"_a, "inputs"_a, "shape"_a, "propagators"_a,
           "An operation of your own. Each input has a propagator: an AxisMap for each of its axes.")
      .def("opaque", &Builder::opaque, "operation"_a, "inputs"_a, "shapes"_a,
           "An operation of your own that runs whole.");
}

}  // namespace

void bind_builder(nb::module_& module) {
  nb::class_<Builder> builder(
      module, "Builder", "Builds a graph operator by operator. Tensors are numbers, and images are NHWC.");
  builder.def(nb::init<std::string>(), "name"_a = "");
  bind_tensor_methods(builder);
  bind_window_methods(builder);
  bind_other_methods(builder);
  builder.def("finish", &Builder::finish, "outputs"_a,
              "Validates the graph and hands it over, leaving the builder empty.");
}

}  // namespace sluice::python
