// report.json. docs/reports.md gives the format, and docs/report.schema.json its schema.
#pragma once

#include <string>

#include "core/io/json.hpp"
#include "reports/summary.hpp"

namespace adjudge {

/// As in a report and in a file of waivers.
void json_fields(JsonFields& field, Waiver& waiver);

}  // namespace adjudge

namespace adjudge::reports {

inline constexpr int kSchema = 1;

/// One result a line, so that two reports can be compared with diff. Nothing is lost, and nothing
/// depends on when or how fast the run was.
Json json_of(const Report& report);
/// On one line, with no newline.
std::string to_json(const Record& record);

/// Optional fields may be absent, and unknown ones are ignored. Throws InputError for what is no
/// report, or one of a newer schema.
Run run_from_json(const JsonNode& node);
/// Reads `to_json(record)`. A result taken from a report comes without its plots, whose axes stay
/// with the report.
Record record_from_json(const JsonNode& node);

}  // namespace adjudge::reports
