// The account of a run: of all that it was asked to judge, what it did not, and why.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "core/model/record.hpp"

namespace adjudge::reports {

/// Gives a gap to each output and gradient that no bound constrains in any case of its variant, and
/// to each case file that constrains nothing. One shard cannot tell that of a variant, so there it
/// waits for the merge.
void note_vacuous_results(Run& run);

struct Account {
  enum class State : uint8_t { not_judged, excused, declined };

  /// One thing that was left out or let pass, in all the results that it concerns.
  struct Entry {
    State state;
    std::string what;  ///< As in a Gap.
    std::string why;   ///< Empty for a failure.
    std::string excuse;
    std::vector<const Record*> results;

    /// "d texels in 3 results, such as ID adjoint"
    std::string subject() const;
    /// The cause, and any excuse.
    std::string reason() const;
  };

  /// It points into `run`.
  explicit Account(const Run& run);

  /// What keeps the run from passing.
  const std::vector<Entry>& open() const { return entries.at(State::not_judged); }

  int64_t judged = 0;       ///< The results in which something was held against a bound.
  std::string judged_text;  ///< "1200 results of 3 ops, in 9000 cases"
  std::map<State, std::vector<Entry>> entries{
      {State::not_judged, {}}, {State::excused, {}}, {State::declined, {}}};
};

/// "not judged"
std::string_view name_of(Account::State state);
Account::State state_of(const Gap& gap);

}  // namespace adjudge::reports
