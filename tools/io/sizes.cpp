#include "sluice/sizes.h"

#include <fmt/format.h>

#include <array>
#include <cctype>
#include <charconv>
#include <cmath>

#include "sluice/error.h"
#include "sluice/target.h"

namespace sluice {
namespace {

/// Takes the unit off the end of lower-case text, and gives its bytes.
Bytes take_unit(std::string& text) {
  for (const std::string_view suffix : {"bytes", "byte", "b"}) {
    if (text.ends_with(suffix)) text.resize(text.size() - suffix.size());
  }
  Bytes unit = 1;
  for (const char prefix : {'k', 'm', 'g', 't'}) {
    unit *= 1024;
    if (text.ends_with(prefix) || text.ends_with(std::string{prefix, 'i'})) {
      text.resize(text.rfind(prefix));
      return unit;
    }
  }
  return 1;
}

/// Whether each comma is followed by exactly three digits, so that it cannot be meant as "0,5".
bool commas_group_thousands(std::string_view text) {
  for (auto comma = text.find(','); comma != text.npos; comma = text.find(',', comma + 1)) {
    const auto end = std::min(text.find_first_not_of("0123456789", comma + 1), text.size());
    if (comma == 0 || text[0] == '0' || end - comma != 4) return false;
  }
  return true;
}

}  // namespace

Bytes parse_size(std::string_view typed) {
  const auto reject = [&](const char* why) { return InputError("'", typed, "' is not a size: ", why); };
  std::string text;
  for (const unsigned char c : typed) {
    if (!std::isspace(c) && c != '_') text.push_back(static_cast<char>(std::tolower(c)));
  }
  const bool hex = text.starts_with("0x");
  const Bytes unit = hex ? 1 : take_unit(text);
  if (!commas_group_thousands(text)) throw reject("write a fraction with a point, as in 1.5MiB");
  std::erase(text, ',');

  double number = 0;
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data() + (hex ? 2 : 0), end, number,
                                             hex ? std::chars_format::hex : std::chars_format::general);
  if (error != std::errc() || stop != end || !std::isfinite(number)) {
    throw reject("write bytes, or a number and a unit, as in 262144, 256K or 0.25MiB");
  }
  if (number < 0) throw reject("it is negative");
  if (unit == 1 && (number != std::floor(number) || text.ends_with(".000"))) {
    throw reject("bytes are whole, so drop the point or add a unit");
  }
  number *= static_cast<double>(unit);
  if (number > static_cast<double>(unlimited)) throw reject("it is too large");
  return static_cast<Bytes>(number);
}

std::string format_size(Bytes bytes) {
  constexpr std::array units{"B", "KiB", "MiB", "GiB", "TiB"};
  auto number = static_cast<double>(bytes);
  std::size_t unit = 0;
  for (; number >= 1024 && unit + 1 < units.size(); ++unit) number /= 1024;
  const double places = number < 10 ? 100 : 10;
  return fmt::format("{} {}", std::ceil(number * places) / places, units[unit]);
}

std::string format_count(std::int64_t count) {
  std::string text = std::to_string(count);
  for (auto at = std::ssize(text) - 3; at > (count < 0 ? 1 : 0); at -= 3) text.insert(at, 1, ',');
  return text;
}

}  // namespace sluice
