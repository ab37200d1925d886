#include "tools/emit/c_text.h"

#include <fmt/format.h>

#include <map>
#include <set>

#include "sluice/error.h"
#include "sluice/firmware.h"

namespace sluice {
namespace emit {
namespace {

constexpr std::size_t line_width = 110;

constexpr std::pair<std::string_view, std::string_view> shipped_sources[] = {
#include "shipped_sources.inc"
};

void paste(std::string_view name, std::set<std::string_view>& pasted, std::string& text) {
  constexpr std::string_view directive = "#include \"";
  if (!pasted.insert(name).second) return;
  const auto* source =
      std::ranges::find(shipped_sources, name, [](const auto& entry) { return entry.first; });
  if (source == std::end(shipped_sources)) throw InternalError("there is no source file ", name);
  std::string_view rest = source->second;
  for (std::size_t at = 0; (at = rest.find(directive)) != rest.npos;) {
    text += rest.substr(0, at);
    rest.remove_prefix(at + directive.size());
    paste(rest.substr(0, rest.find('"')), pasted, text);
    rest.remove_prefix(rest.find('\n') + 1);
  }
  text += rest;
  text += '\n';
}

}  // namespace

std::string comment_text(std::string_view text) {
  constexpr std::size_t longest = 72;
  // Long names are paths, and their ends say the most.
  std::string safe =
      text.size() > longest ? "..." + std::string(text.substr(text.size() - longest)) : std::string(text);
  for (char& c : safe) {
    if (c < ' ' || c > '~' || c == '*' || c == '?' || c == '\\') c = '_';
  }
  return safe;
}

std::string_view c_type(DataType type) {
  static const std::map<DataType, std::string_view> names = {
      {DataType::int8, "int8_t"},   {DataType::uint8, "uint8_t"}, {DataType::int16, "int16_t"},
      {DataType::int32, "int32_t"}, {DataType::int64, "int64_t"}, {DataType::float32, "float"},
      {DataType::float64, "double"}};
  if (!names.contains(type)) throw InputError("firmware has no type ", to_string(type));
  return names.at(type);
}

std::string float_literal(float value) {
  const std::string digits = fmt::format("{}", value);
  return digits + (digits.find_first_of(".e") == digits.npos ? ".0f" : "f");
}

std::string braced(const std::vector<std::string>& items, int indent) {
  std::string line = fmt::format("{{{}}}", fmt::join(items, ", "));
  if (line.size() + indent + 20 <= line_width && line.find('\n') == line.npos) return line;
  const std::string margin = "\n" + std::string(indent + 2, ' ');
  return fmt::format("{{{}{}}}", margin, fmt::join(items, "," + margin));
}

std::string braced_numbers(std::span<const std::int32_t> numbers) {
  return fmt::format("{{{}}}", fmt::join(numbers, ", "));
}

std::string amalgamate(const std::vector<std::string>& names) {
  std::set<std::string_view> pasted;
  std::string text;
  for (const std::string& name : names) paste(name, pasted, text);
  return text;
}

}  // namespace emit

std::string symbol_prefix(std::string_view name) {
  // A header of one of these names would hide the C library's, and main.c is the user's.
  static const std::set<std::string_view> taken = {
      "alloca", "assert",   "complex", "ctype",  "endian",  "errno",  "features", "fenv",
      "float",  "inttypes", "limits",  "locale", "main",    "malloc", "math",     "memory",
      "newlib", "setjmp",   "signal",  "stdarg", "stdbool", "stddef", "stdint",   "stdio",
      "stdlib", "string",   "strings", "time",   "unistd",  "wchar"};
  constexpr std::size_t longest = 48;
  const auto is_letter = [](char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); };
  std::string prefix;
  std::string lower;
  for (const char c : name) {
    const bool plain = is_letter(c) || (c >= '0' && c <= '9');
    if (!plain && (prefix.empty() || prefix.back() == '_')) continue;
    prefix += plain ? c : '_';
    lower += is_letter(c) ? static_cast<char>(c | ' ') : prefix.back();
  }
  if (lower.ends_with('_')) lower.pop_back();
  if (prefix.empty() || !is_letter(prefix[0]) || (lower + "_").starts_with("sl_") || taken.contains(lower)) {
    prefix.insert(0, "model_");
  }
  prefix.resize(std::min(prefix.size(), longest));
  if (prefix.back() == '_') prefix.pop_back();
  return prefix;
}

}  // namespace sluice
