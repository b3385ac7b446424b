// A user's own source file as properties.
#pragma once

#include <memory>

#include "core/language/project/project.hpp"
#include "properties/suites/catalogue.hpp"
#include "properties/suites/program/arguments.hpp"

namespace adjudge::properties::program {

struct KernelFile {
  std::shared_ptr<language::Project> project;
  std::vector<std::string> binds;  ///< NAME=VALUE
  std::optional<Shape> dim;
  int64_t tile_block = 0;
  /// By argument, for each kernel that has one of that name.
  std::map<std::string, Shape> shapes;
  std::map<std::string, Interval> ranges;
  /// Told what the user should know of the cases, a line each.
  std::function<void(const std::string&)> on_note;
};

/// For each kernel that a pattern selects, by its name or its ids; for all if there is no pattern.
/// One that cannot be judged gets a property with no cases, and a gap. Throws InputError with the
/// errors of every kernel, or for a pattern or an option that matches nothing.
std::vector<Property> properties_of(const KernelFile& file,
                                    const std::vector<std::string>& patterns);

/// `partial` as a launch of a kernel from this file, whatever source it names itself. It may leave
/// out the kernel's name if the inputs tell it, `dim`, and any input. Throws InputError.
Case complete(const KernelFile& file, Case partial);

/// Those of the properties that a pattern selects, with the lines that none of their cases reaches
/// as gaps. Each has the completed case of the same position. Throws InputError as above.
std::vector<Property> select_cases(const KernelFile& file, std::vector<Property> properties,
                                   const std::vector<Case>& cases,
                                   const std::vector<std::string>& patterns);

}  // namespace adjudge::properties::program
