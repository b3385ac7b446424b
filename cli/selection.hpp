// Arguments that say what to run, which several commands share.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "core/model/record.hpp"
#include "properties/suites/catalogue.hpp"

namespace adjudge::cli {

/// The --case files as properties with distinct ids, less those that no pattern matches. Throws
/// InputError for a bad file, and CannotRun for a pattern that matches none. `complete` is as for
/// `load_case`.
std::vector<properties::Property> load_cases(const std::vector<std::string>& files,
                                             const std::vector<std::string>& patterns,
                                             const std::function<void(Case&)>& complete = {});

/// Sets the shard of `run` from "I/N". Throws InputError.
void parse_shard(const std::string& text, Run& run);

/// The parts of NAME=VALUE. Throws InputError, naming the option.
std::pair<std::string, std::string> setting_of(std::string_view option, const std::string& text);

/// Throws InputError for an absurd --jobs.
int checked_jobs(uint64_t jobs);

/// Throws CannotRun, with `lack` after the first pattern that matches none of the ids.
void require_matches(const std::vector<std::string>& patterns, const std::vector<std::string>& ids,
                     std::string_view lack);

}  // namespace adjudge::cli
