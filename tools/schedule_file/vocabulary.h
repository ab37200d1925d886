#pragma once

#include <initializer_list>
#include <string_view>

// The file's words for each enumeration, in the order of its values.

namespace sluice::vocabulary {

using Words = std::initializer_list<std::string_view>;

inline constexpr std::string_view format = "sluice-schedule";
inline const Words makings{"rolling", "recompute"};
inline const Words accesses{"in_place", "copy_whole", "copy_slices"};
inline const Words reuses{"none", "view", "in_place", "overwrite"};
inline const Words buffer_kinds{"whole", "rolling", "recompute", "copy", "staging", "accumulator", "scratch"};

}  // namespace sluice::vocabulary
