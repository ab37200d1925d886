#include <boost/algorithm/string/case_conv.hpp>
#include <nlohmann/json.hpp>

#include "sluice/csv.h"
#include "sluice/sweep.h"

namespace sluice {
namespace {

using Json = nlohmann::ordered_json;

Json or_null(const auto& optional) { return optional ? Json(*optional) : Json(); }

Json cells(const SweepRow& row) {
  constexpr const char* statuses[] = {"fits", "does_not_fit", "stopped", "error"};
  return {{"index", row.index},
          {"model", row.model},
          {"target", row.target},
          {"budget", or_null(row.budget)},
          {"status", statuses[static_cast<int>(row.status)]},
          {"arena", or_null(row.arena)},
          {"memory", or_null(row.memory)},
          {"cycles", or_null(row.cycles)},
          {"seconds", or_null(row.seconds)},
          {"exact", row.exact},
          {"largest", row.largest},
          {"error", row.error}};
}

std::string text_of(const Json& value) {
  if (value.is_string()) return value;
  return value.is_null() ? "" : value.dump();
}

std::string csv_of(const SweepRow& row, bool header) {
  const Json columns = cells(row);
  std::vector<std::string> texts;
  for (const auto& [key, value] : columns.items()) texts.push_back(header ? key : text_of(value));
  return csv_line(texts);
}

}  // namespace

RowFormat row_format_for(const std::filesystem::path& path) {
  const std::string ending = boost::to_lower_copy(path.extension().string());
  return ending == ".jsonl" || ending == ".ndjson" || ending == ".json" ? RowFormat::json_lines
                                                                        : RowFormat::csv;
}

std::string format_header(RowFormat format) { return format == RowFormat::csv ? csv_of({}, true) : ""; }

std::string format_row(const SweepRow& row, RowFormat format) {
  if (format == RowFormat::csv) return csv_of(row, false);
  return cells(row).dump(-1, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace sluice
