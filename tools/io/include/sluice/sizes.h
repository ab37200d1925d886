#pragma once

#include <string>
#include <string_view>

#include "sluice/shape.h"

namespace sluice {

/// Reads "262144", "262,144", "0x40000", "256K", "256KiB" or "0.25 MiB", in any letter case. K, M, G and T
/// are powers of 1024, with or without "iB" or "B", as on a data sheet. A fraction of a byte is dropped.
/// Throws InputError, quoting the text, for anything else.
Bytes parse_size(std::string_view text);

/// For people: "640 B", "256 KiB", "185.3 KiB". It rounds up, so the result still works as a budget.
std::string format_size(Bytes bytes);

/// For people: "189,728".
std::string format_count(std::int64_t count);

}  // namespace sluice
