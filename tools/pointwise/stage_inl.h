// Brings bytes into the form that a product takes.

#if defined(SLUICE_POINTWISE_STAGE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef SLUICE_POINTWISE_STAGE_INL_H
#undef SLUICE_POINTWISE_STAGE_INL_H
#else
#define SLUICE_POINTWISE_STAGE_INL_H
#endif

#include "tools/pointwise/vectors_inl.h"

HWY_BEFORE_NAMESPACE();
namespace sluice::pointwise::HWY_NAMESPACE {
namespace {

/// Reads a pixel's bytes a vector at a time, and never beyond them. It flips them, and widens them if the
/// vector's lanes are wider.
template <class Tag>
class PixelReader {
 public:
  static constexpr std::int64_t size = hn::MaxLanes(Tag{});

  HWY_INLINE explicit PixelReader(const Staging& job)
      : channels_(job.channels), flips_(hn::Set(tag, job.flip)) {
    const std::int64_t rest = channels_ % size;
    order_ = hn::Iota(bytes, static_cast<std::uint8_t>(channels_ < size ? 0 : size - rest));
    real_ = hn::VecFromMask(tag, hn::FirstN(tag, rest));
  }

  HWY_INLINE auto whole(const std::byte* from) const { return flipped(raw(from)); }

  /// What the pixel's whole vectors leave, and then zeros.
  HWY_INLINE auto rest(const std::byte* pixel) const {
    return hn::And(flipped(hn::TableLookupBytes(last(pixel), order_)), real_);
  }

  /// Calls `visit(channel, read)` for each vector, where `read(pixel)` gives it.
  template <class Visit>
  HWY_INLINE void for_each_vector(Visit visit) const {
    const std::int64_t in_vectors = channels_ & -size;
    for (std::int64_t i = 0; i != in_vectors; i += size) {
      visit(i, [&](const std::byte* pixel) HWY_ATTR { return whole(pixel + i); });
    }
    if (in_vectors != channels_)
      visit(in_vectors, [&](const std::byte* pixel) HWY_ATTR { return rest(pixel); });
  }

 private:
  static constexpr Tag tag{};
  static constexpr hn::Rebind<std::uint8_t, Tag> bytes{};
  using Raw = hn::Vec<decltype(bytes)>;

  static HWY_INLINE Raw raw(const std::byte* from) {
    return hn::LoadU(bytes, reinterpret_cast<const std::uint8_t*>(from));
  }

  HWY_INLINE Raw last(const std::byte* pixel) const {
    if (channels_ >= size) return raw(pixel + channels_ - size);
    std::byte few[size] = {};
    std::memcpy(few, pixel, channels_);
    return raw(few);
  }

  HWY_INLINE hn::Vec<Tag> flipped(Raw vector) const {
    if constexpr (sizeof(hn::TFromD<Tag>) == 1) {
      return hn::Xor(vector, flips_);
    } else {
      return hn::Xor(hn::PromoteTo(tag, vector), flips_);
    }
  }

  std::int64_t channels_;
  hn::Vec<Tag> flips_, real_;
  Raw order_;
};

using WideTag = hn::CappedTag<std::int16_t, staged_together>;
using Wide = hn::Vec<WideTag>;

HWY_INLINE void store_wide(Wide values, std::byte* to) {
  hn::Store(values, WideTag{}, reinterpret_cast<std::int16_t*>(to));
}

/// Works out the corrections of four inputs together: for each, the sum over its steps of the product of
/// their two words.
class FourCorrections {
 public:
  HWY_INLINE FourCorrections() : lower_(hn::Zero(words)), upper_(lower_) {}

  HWY_INLINE void add(Wide a, Wide b, Wide c, Wide d) {
    lower_ = hn::Add(lower_, products(hn::BitCast(words, a), hn::BitCast(words, b)));
    upper_ = hn::Add(upper_, products(hn::BitCast(words, c), hn::BitCast(words, d)));
  }

  HWY_INLINE void store(std::int32_t* to) const {
    constexpr hn::Full128<std::int32_t> four;
    const Sums sums = hn::Add(every_other<0>(lower_, upper_), every_other<1>(lower_, upper_));
#if HWY_TARGET & (HWY_AVX2 | HWY_AVX3 | HWY_AVX3_DL)
    hn::StoreU(hn::Add(hn::LowerHalf(four, sums), hn::UpperHalf(four, sums)), four, to);
#else
    hn::StoreU(sums, four, to);
#endif
  }

 private:
  static constexpr hn::Repartition<std::int32_t, WideTag> words{};
  using Sums = hn::Vec<decltype(words)>;

  static HWY_INLINE Sums products(Sums a, Sums b) {
    return multiply_pairs(every_other<0>(a, b), every_other<1>(a, b));
  }

  Sums lower_, upper_;
};

HWY_FLATTEN void stage_pairs(const Staging& original) {
  const Staging job = original;  // Stores of bytes could change it.
  const PixelReader<WideTag> reader(job);
  for (std::int64_t first = 0; first < job.pixels; first += 4) {
    const auto input = [&](int p) { return job.inputs[std::min(first + p, job.pixels - 1)]; };
    const std::byte* const inputs[] = {input(0), input(1), input(2), input(3)};
    std::byte* const to = job.output + first * job.output_pitch;
    FourCorrections corrections;
    reader.for_each_vector([&](std::int64_t channel, auto read) HWY_ATTR {
      const auto copy = [&](int p) HWY_ATTR {
        const Wide values = read(inputs[p]);
        store_wide(values, to + p * job.output_pitch + 2 * channel);
        return values;
      };
      corrections.add(copy(0), copy(1), copy(2), copy(3));
    });
    corrections.store(job.corrections + first);
  }
}

HWY_FLATTEN void stage_quads(const Staging& original) {
  using Tag = hn::CappedTag<std::uint8_t, staged_together>;
  const Staging job = original;
  const PixelReader<Tag> reader(job);
  for (std::int64_t p = 0; p < job.pixels; ++p) {
    auto* to = reinterpret_cast<std::uint8_t*>(job.output + p * job.output_pitch);
    reader.for_each_vector([&](std::int64_t channel, auto read)
                               HWY_ATTR { hn::Store(read(job.inputs[p]), Tag{}, to + channel); });
  }
}

}  // namespace
}  // namespace sluice::pointwise::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
