// Highway includes this file again for each instruction set, each time in a namespace of its own.

#include "tools/pointwise/kernels.h"

#include <cstring>
#include <utility>

// Vectors whose size is unknown until run time cannot be kept in arrays.
#define HWY_DISABLED_TARGETS (HWY_SSSE3 | HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 | HWY_RVV)
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "tools/pointwise/kernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#if HWY_TARGET & (HWY_SSE4 | HWY_AVX2 | HWY_AVX3 | HWY_AVX3_DL | HWY_NEON)
#include "tools/pointwise/multiply_inl.h"
#include "tools/pointwise/requantize_inl.h"
#include "tools/pointwise/stage_inl.h"
#include "tools/pointwise/strassen_inl.h"

HWY_BEFORE_NAMESPACE();
namespace sluice::pointwise::HWY_NAMESPACE {
namespace {

constexpr std::make_integer_sequence<int, max_vectors * max_pixels> all_tiles;
constexpr Kernels kernels{
    tiles<Floats>(all_tiles),
    tiles<Pairs>(all_tiles),
    tiles<Quads>(all_tiles),
    tiles<VnniQuads>(all_tiles),
    strassen_tiles(std::make_integer_sequence<int, max_tile_pixels(Product::pairs, strassen_vectors,
                                                                   {lanes, registers})>{}),
    stage_pairs,
    stage_quads,
    stage_strassen};

}  // namespace

constexpr InstructionSet instructions{{}, {lanes, registers}, &kernels};

}  // namespace sluice::pointwise::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#if HWY_ONCE
#if HWY_ARCH_X86
#include <cpuid.h>
#endif

namespace sluice::pointwise {

std::vector<InstructionSet> instruction_sets() {
  std::vector<InstructionSet> sets;
  const auto add = [&](bool runs, std::string_view name, const InstructionSet* built, bool vnni = false) {
    if (!runs || built == nullptr) return;
    sets.push_back({name, {built->simd.lanes, built->simd.registers, vnni}, built->kernels});
  };
#if HWY_ARCH_X86
  const bool sse4 = __builtin_cpu_supports("sse4.2");
  const bool avx2 =
      __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && __builtin_cpu_supports("bmi2");
  const bool avx512 = __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
                      __builtin_cpu_supports("avx512vl");
  unsigned eax = 0;
  unsigned ignored = 0;
  __get_cpuid_count(7, 1, &eax, &ignored, &ignored, &ignored);
  const InstructionSet* widest = HWY_CHOOSE_AVX3(instructions);
  if (widest == nullptr) widest = HWY_CHOOSE_AVX3_DL(instructions);
  add(avx512 && __builtin_cpu_supports("avx512vnni"), "AVX-512 VNNI", widest, true);
  add(avx512, "AVX-512", widest);
  add(avx2 && (eax & bit_AVXVNNI) != 0, "AVX2 VNNI", HWY_CHOOSE_AVX2(instructions), true);
  add(avx2, "AVX2", HWY_CHOOSE_AVX2(instructions));
  add(sse4, "SSE4", HWY_CHOOSE_SSE4(instructions));
#endif
  add(HWY_ARCH_ARM_A64, "NEON", HWY_CHOOSE_NEON(instructions));
  return sets;
}

}  // namespace sluice::pointwise
#endif
