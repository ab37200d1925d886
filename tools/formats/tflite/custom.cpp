// Translates the custom operators that published models rely on.

#include <cstring>

#include "sluice/describe.h"
#include "tools/formats/tflite/call.h"

namespace sluice::tflite {
namespace {

/// Converters leave out the shapes of the detector's boxes, classes, scores and count.
Translated detector(const Call& call) {
  const std::optional<int> detections = custom_option(call.source, "max_detections");
  if (!detections || call.outputs.size() != 4) return std::nullopt;
  const std::int64_t count = volume({*detections, *custom_option(call.source, "max_classes_per_detection")});
  return Translation{.inputs = {call.id(0), call.id(1), call.id(2)},
                     .shapes = {{1, count, 4}, {1, count}, {1, count}, {1}}};
}

/// MediaPipe's segmenters end in this. Its options are the bytes of a C struct.
Translated biased_transposed_convolution(const Call& call) {
  constexpr std::int32_t same = 1;
  struct {
    std::int32_t padding, stride_w, stride_h;
  } options{};
  if (size_of(call.source.custom_options()) < sizeof options || call.rank(1) != 4) return std::nullopt;
  std::memcpy(&options, call.source.custom_options()->data(), sizeof options);
  const Window window{{call.shape(1)[1], call.shape(1)[2]}, {options.stride_h, options.stride_w}};
  // It cuts what a forward convolution would add to its input, not to its output.
  return Translation{{.kind = Op::transposed_conv2d,
                      .window = options.padding == same ? same_padding(window, call.shape(0)) : window},
                     {call.id(0), call.id(1), call.id(2)}};
}

}  // namespace

Translated translate_custom(const Call& call, std::string_view name) {
  if (name == "TFLite_Detection_PostProcess") return detector(call);
  if (name == "Convolution2DTransposeBias") return biased_transposed_convolution(call);
  return std::nullopt;
}

}  // namespace sluice::tflite
