#include "bench/generators.h"

#include <random>

#include "sluice/builder.h"

namespace sluice::bench {
namespace {

constexpr Window three{.kernel = {3, 3}};
constexpr Window halving{.kernel = {2, 2}, .stride = {2, 2}};

/// A builder with the shorthands that the generators share.
class Net : public Builder {
 public:
  using Builder::Builder;

  /// Adds blocks to an input until the graph has `parts` parts.
  Graph repeat(int parts, const Shape& input_shape, const auto& block) {
    TensorId x = input("input", input_shape);
    while (graph().parts.size() < parts) x = block(x);
    return finish({x});
  }

  /// From `least` to four times as much, in multiples of it. The same on every platform.
  std::int64_t width(std::int64_t least) { return least * static_cast<std::int64_t>(1 + random_() / 7 % 4); }

  TensorId pointwise(TensorId x, std::int64_t channels) {
    return conv2d(x, {.channels = channels, .activation = relu});
  }
  TensorId conv3(TensorId x, std::int64_t channels) { return conv2d(x, {channels, three}); }
  TensorId depthwise3(TensorId x) { return depthwise_conv2d(x, {.window = three, .activation = relu}); }

  TensorId unet(TensorId x, int levels, std::int64_t channels) {
    x = conv3(conv3(x, channels), channels);
    if (levels == 1) return x;
    const TensorId inner = unet(max_pool(x, halving), levels - 1, 2 * channels);
    const TensorId up = transposed_conv2d(inner, {channels, halving});
    return conv3(conv3(concat({x, up}, -1), channels), channels);
  }

  TensorId layer_norm(TensorId x) {
    const TensorId centred = elementwise(Op::sub, {x, mean(x, {-1})});
    const TensorId scale = elementwise(Op::rsqrt, {mean(mul(centred, centred), {-1})});
    return mul(centred, scale);
  }

  TensorId attention(TensorId x, std::int64_t heads) {
    const Shape whole = shape(x);
    const auto project = [&](const PerAxis<int>& order) {
      return transpose(reshape(fully_connected(x, whole[2]), {1, whole[1], heads, whole[2] / heads}), order);
    };
    const TensorId queries = project({0, 2, 1, 3});
    const TensorId keys = project({0, 2, 3, 1});
    const TensorId values = project({0, 2, 1, 3});
    const TensorId mixed = batch_matmul(softmax(batch_matmul(queries, keys)), values);
    return fully_connected(reshape(transpose(mixed, {0, 2, 1, 3}), whole), whole[2]);
  }

 private:
  std::minstd_rand random_;
};

}  // namespace

Graph chain(int parts) {
  Net net("chain");
  return net.repeat(parts, {1, 56, 56, 16},
                    [&](TensorId x) { return net.pointwise(net.depthwise3(x), net.width(16)); });
}

Graph residual_stack(int parts) {
  Net net("residual_stack");
  return net.repeat(parts, {1, 56, 56, 24}, [&](TensorId x) {
    const TensorId expanded = net.depthwise3(net.pointwise(x, net.width(48)));
    return net.add(x, net.conv2d(expanded, {.channels = 24}));
  });
}

Graph unets(int parts) {
  Net net("unets");
  return net.repeat(parts, {1, 64, 64, 8}, [&](TensorId x) { return net.unet(x, 4, net.width(8)); });
}

Graph dense_blocks(int parts) {
  Net net("dense_blocks");
  return net.repeat(parts, {1, 28, 28, 32}, [&](TensorId x) {
    const std::int64_t growth = net.width(8);
    std::vector<TensorId> features{x};
    for (int layer = 0; layer < 6; ++layer) {
      features.push_back(net.conv3(net.pointwise(x, 4 * growth), growth));
      x = net.concat(features, -1);
    }
    return net.pointwise(x, 32);
  });
}

Graph wide_fans(int parts, int branches) {
  Net net("wide_fans");
  return net.repeat(parts, {1, 28, 28, 32}, [&](TensorId x) {
    std::vector<TensorId> tips(branches, x);
    for (TensorId& tip : tips) tip = net.pointwise(tip, net.width(16));
    for (TensorId& tip : tips) tip = net.depthwise3(tip);
    for (TensorId& tip : tips) tip = net.pointwise(tip, 8);
    return net.pointwise(net.concat(tips, -1), 32);
  });
}

Graph transformer_encoder(int parts) {
  Net net("transformer_encoder");
  return net.repeat(parts, {1, 64, 128}, [&](TensorId x) {
    x = net.add(x, net.attention(net.layer_norm(x), 4));
    const TensorId normal = net.layer_norm(x);
    return net.add(x, net.fully_connected(net.fully_connected(normal, net.width(128), relu), 128));
  });
}

Graph image_4k(int parts) {
  Net net("image_4k");
  return net.repeat(parts, {1, 2160, 3840, 3}, [&](TensorId x) {
    const std::int64_t channels = net.width(8);
    return net.add(x, net.conv3(net.conv3(net.conv3(x, channels), channels), 3));
  });
}

std::span<const Generator> generators() {
  static constexpr Generator all[] = {
      {"chain", chain},
      {"residual_stack", residual_stack},
      {"unets", unets},
      {"dense_blocks", dense_blocks},
      {"wide_fans", [](int parts) { return wide_fans(parts, 8); }},
      {"transformer_encoder", transformer_encoder},
      {"image_4k", image_4k},
  };
  return all;
}

}  // namespace sluice::bench
