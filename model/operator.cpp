#include "sluice/operator.h"

namespace sluice {

std::string_view to_string(Op op) {
  static constexpr std::string_view names[] = {"opaque",
                                               "conv2d",
                                               "depthwise_conv2d",
                                               "transposed_conv2d",
                                               "fully_connected",
                                               "batch_matmul",
                                               "average_pool",
                                               "max_pool",
                                               "add",
                                               "sub",
                                               "mul",
                                               "div",
                                               "minimum",
                                               "maximum",
                                               "squared_difference",
                                               "prelu",
                                               "clamp",
                                               "convert",
                                               "leaky_relu",
                                               "hard_swish",
                                               "logistic",
                                               "tanh",
                                               "exp",
                                               "sqrt",
                                               "rsqrt",
                                               "neg",
                                               "abs",
                                               "mean",
                                               "sum",
                                               "reduce_max",
                                               "arg_max",
                                               "softmax",
                                               "resize_nearest",
                                               "resize_bilinear",
                                               "pad",
                                               "concat",
                                               "split",
                                               "slice",
                                               "reshape",
                                               "transpose",
                                               "gather"};
  static_assert(std::size(names) == static_cast<int>(Op::gather) + 1);
  return names[static_cast<int>(op)];
}

}  // namespace sluice
