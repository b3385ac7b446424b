// A user's case file as something to judge.
#pragma once

#include <filesystem>
#include <functional>
#include <string>

#include "properties/suites/catalogue.hpp"

namespace adjudge::properties {

/// The case runs as written. Where its seeds are all zero, which shows nothing of a gradient, it
/// also runs with drawn ones. Throws InputError for a bad file, or an `expect` that the reference
/// contradicts. `complete` is as for `load_case`.
Property property_of_file(const std::string& name, const std::filesystem::path& path,
                          const std::function<void(Case&)>& complete = {});

/// Adds to the record of a user's case the results that it could not show, and why.
void note_omissions(const Case& c, Record& record);

/// Gives a case a seed for each output that takes one.
void draw_seeds(Case& c, Draw& draw);

}  // namespace adjudge::properties
