// Turns each query's answers into expectations. One whole answer must fit all of a query's own
// results. A vertex gathers from many queries, so its gradient gets an interval.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <memory>
#include <set>

#include "reference/bounds/derive.hpp"
#include "reference/bounds/sum.hpp"
#include "reference/mesh/queries.hpp"
#include "reference/reference.hpp"

namespace adjudge::reference::mesh {
namespace {

using adjudge::mesh::Builtin;
using adjudge::mesh::Column;

/// Calls `visit(column, scalar, place)` for each scalar of one query, with its place in a Row.
template <class Visit>
void for_each_scalar(const std::vector<Column>& columns, int64_t query, const Visit& visit) {
  for (size_t place = 0; const Column& column : columns) {
    for (int i = 0; i < column.width; ++i) visit(column, query * column.width + i, place++);
  }
}

struct Answer {
  int face = -1;  ///< That a search has hit.
  std::vector<Expectation> values;
  std::map<int64_t, Expectation> shares;  ///< Of the vertices' gradient, by scalar.
};

struct Answers {
  std::vector<Element> elements;
  std::vector<Answer> all;  ///< The exact one is the first.
  bool open = false;
  std::optional<std::pair<double, double>> distance;
};

class Answering {
 public:
  Answering(const Case& c, const Profile& profile)
      : case_(c), profile_(profile), builtin_(adjudge::mesh::builtin_of(c)), queries_(c) {}

  Answers of(int64_t index) const {
    Query query;
    {
      traced::Tape tape(profile_);
      const Row inputs = inputs_of(index, tape);
      query = queries_.prepare(inputs);
      // Adjoints differ on whether a zero seed meets the NaN of a query that has missed.
      for_each_scalar(builtin_.inputs, index, [&](const Column& column, int64_t, size_t place) {
        if (case_.seeds && column.differentiable && !inputs[place].is_finite()) query.open = true;
      });
    }
    Answers answers{.open = query.open, .distance = query.distance};
    for_each_scalar(case_.seeds ? builtin_.inputs : builtin_.outputs, index,
                    [&](const Column& column, int64_t scalar, size_t) {
                      if (!case_.seeds || column.differentiable)
                        answers.elements.push_back({case_.seeds.has_value(), column.name, scalar});
                    });
    for (std::vector<std::vector<int>> paths{{}}; answers.all.size() < paths.size();) {
      traced::Tape tape(profile_, paths[answers.all.size()]);
      answers.all.push_back(answer(query, index, tape));
      if (!query.open) std::ranges::move(tape.later_paths(SIZE_MAX), std::back_inserter(paths));
    }
    return answers;
  }

 private:
  Row inputs_of(int64_t index, traced::Tape& tape) const {
    Row row;
    for_each_scalar(builtin_.inputs, index, [&](const Column& column, int64_t scalar, size_t) {
      const Tensor& input = case_.input(column.name);
      row.push_back(is_integer(input.dtype()) ? input.at(scalar)
                                              : tape.input(input.at(scalar), input.dtype()));
    });
    return row;
  }

  Answer answer(const Query& query, int64_t index, traced::Tape& tape) const {
    std::map<int, Point> vertices;
    const auto vertex = [&](int64_t number) {
      const auto [known, is_new] = vertices.try_emplace(static_cast<int>(number));
      for (int i = 0; is_new && i < 3; ++i)
        known->second[i] =
            tape.input(case_.input(builtin_.vertices).at(3 * number + i), DType::f32);
      return known->second;
    };
    const Row inputs = inputs_of(index, tape);
    const Row outputs = query.answer(inputs, vertex);
    Answer answer;
    if (builtin_.outputs[0].name == "result" && outputs[0].value() != 0)
      answer.face = static_cast<int>(outputs[1].value());
    for_each_scalar(
        builtin_.outputs, index, [&](const Column& column, int64_t scalar, size_t place) {
          const Tensor* seed = column.differentiable ? case_.seed(column.name) : nullptr;
          if (seed != nullptr) tape.seed(outputs[place], seed->at(scalar));
          if (!case_.seeds) answer.values.push_back(tape.expect(outputs[place], column.dtype));
        });
    if (!case_.seeds) return answer;
    tape.backward();
    for_each_scalar(builtin_.inputs, index, [&](const Column& column, int64_t, size_t place) {
      if (column.differentiable) answer.values.push_back(tape.gradient(inputs[place]));
    });
    for (const auto& [number, point] : vertices) {
      for (int i = 0; i < 3; ++i) answer.shares[3 * int64_t{number} + i] = tape.gradient(point[i]);
    }
    return answer;
  }

  const Case& case_;
  const Profile& profile_;
  const Builtin& builtin_;
  Queries queries_;
};

/// Keeps the answers on the face that an adjoint run says it has found, if there are any.
void narrow(Answers& answers, const Outputs& got, int64_t index) {
  const auto result = got.outputs.find("result");
  const auto face = got.outputs.find("face");
  if (result == got.outputs.end() || face == got.outputs.end() ||
      std::min(result->second.count(), face->second.count()) <= index)
    return;
  const double found = result->second.at(index) != 0 ? face->second.at(index) : -1;
  const auto is_elsewhere = [&](const Answer& answer) { return answer.face != found; };
  if (!std::ranges::all_of(answers.all, is_elsewhere)) std::erase_if(answers.all, is_elsewhere);
}

void add_shares(std::map<int64_t, Sum<Real>>& totals, const Answers& answers) {
  std::map<int64_t, Sum<Real>> any;
  for (const Answer& answer : answers.all) {
    for (const auto& share : answer.shares) any[share.first];
  }
  for (auto& [scalar, sum] : any) {
    for (const Answer& answer : answers.all) {
      Sum<Real> one;
      if (answer.shares.contains(scalar)) one.add_stored(answer.shares.at(scalar));
      if (&answer == &answers.all.front()) sum = one;
      sum.allow(one);
    }
    totals[scalar].add(sum);
  }
}

Expected expectations(const Case& c, const Profile& profile, const std::vector<Answers>& queries) {
  Expected expected = traced::blank(c);
  std::map<int64_t, Sum<Real>> totals;
  for (const Answers& answers : queries) {
    Choice choice{answers.elements};
    for (size_t i = 0; i < choice.elements.size(); ++i) {
      const Expectation& exact = answers.all.front().values[i];
      (*expected.tensor_of(choice.elements[i]))[choice.elements[i].scalar] =
          answers.open ? Expectation::open(exact.value) : exact;
    }
    for (size_t i = 1; i < answers.all.size(); ++i)
      choice.answers.push_back({false, answers.all[i].values});
    if (!choice.answers.empty()) expected.choices.push_back(std::move(choice));
    add_shares(totals, answers);
  }
  const auto vertices = expected.grads.find(adjudge::mesh::builtin_of(c).vertices);
  if (vertices != expected.grads.end()) {
    const Rounding rounding(profile, DType::f32, DType::f32);
    for (const auto& [scalar, sum] : totals) vertices->second[scalar] = sum.expectation(rounding);
    // Such a query may add to any vertex.
    if (std::ranges::any_of(queries, &Answers::open))
      vertices->second.for_each([](int64_t, Expectation& e) { e = Expectation::open(e.value); });
  }
  if (std::ranges::any_of(queries, &Answers::open))
    expected.why_open = "a length is not finite, or lies outside 2^-24 to 2^30";
  return expected;
}

Vector vector_at(const Tensor& tensor, int64_t row) {
  return {tensor.at(3 * row), tensor.at(3 * row + 1), tensor.at(3 * row + 2)};
}

/// Between the points that one query's outputs name, if they name any.
std::optional<double> distance_of(const Case& c, const TensorMap& got, int64_t index) {
  const auto at = [&](const char* input) { return vector_at(c.input(input), index); };
  if (got.contains("out")) {
    const Vector out = vector_at(got.at("out"), index);
    return length(at("p1") + (at("q1") - at("p1")) * out.x - at("p2") -
                  (at("q2") - at("p2")) * out.y);
  }
  const int64_t face = got.at("face").integer_at(index);
  if (got.at("result").at(index) == 0 || face < 0 || face >= c.input("indices").extent(0))
    return std::nullopt;
  const auto corner = [&](int k) {
    return vector_at(c.input("points"), c.input("indices").integer_at(3 * face + k));
  };
  return length(corner(2) - at("point") + (corner(0) - corner(2)) * got.at("u").at(index) +
                (corner(1) - corner(2)) * got.at("v").at(index));
}

/// On a thin face or parallel segments, the weights are loose one by one, but not together.
std::vector<Residual> distances(const Case& c, const std::vector<Answers>& queries,
                                const Outputs& got) {
  std::vector<Residual> residuals;
  for (int64_t index = 0; index < std::ssize(queries); ++index) {
    if (!queries[index].distance || queries[index].open) continue;
    const auto [least, most] = *queries[index].distance;
    if (const std::optional<double> distance = distance_of(c, got.outputs, index)) {
      residuals.push_back({"the distance of the answer",
                           {index},
                           *distance,
                           {.value = (least + most) / 2, .bound = (most - least) / 2},
                           false});
    }
  }
  return residuals;
}

/// "point = [0 0 1], max_dist = 2; rounding allows the faces 3, 4"
std::string describe(const Case& c, const std::vector<Answers>& queries, const Element& element) {
  const auto holds = [&](const Element& each) {
    return each.tensor == element.tensor && each.scalar == element.scalar;
  };
  const auto query = std::ranges::find_if(queries, [&](const Answers& answers) {
    return std::ranges::any_of(answers.elements, holds);
  });
  if (query == queries.end()) return "";
  std::vector<std::string> parts;
  for (const Column& column : adjudge::mesh::builtin_of(c).inputs) {
    std::vector<float> values(column.width);
    for (int i = 0; i < column.width; ++i)
      values[i] =
          static_cast<float>(c.input(column.name).at((query - queries.begin()) * column.width + i));
    parts.push_back(fmt::format("{} = {}", column.name, fmt::join(values, " ")));
  }
  std::set<int> faces;
  for (const Answer& answer : query->all) faces.insert(answer.face);
  if (*faces.rbegin() >= 0) {
    const bool misses = faces.erase(-1) > 0;
    parts.push_back(fmt::format("rounding allows face {}{}", fmt::join(faces, " or "),
                                misses ? " or a miss" : ", and no miss"));
  }
  return fmt::to_string(fmt::join(parts, "; "));
}

Expected expect_queries(const Case& c, const Profile& profile) {
  const Answering answering(c, profile);
  const auto queries = std::make_shared<std::vector<Answers>>();
  for (int64_t index = 0; index < adjudge::mesh::count_of(c); ++index)
    queries->push_back(answering.of(index));
  Expected expected = expectations(c, profile, *queries);
  expected.explain = [c, queries](const Element& element) {
    return describe(c, *queries, element);
  };
  if (!c.seeds) {
    expected.residuals = [c, queries](const Outputs& got) { return distances(c, *queries, got); };
  } else if (adjudge::mesh::builtin_of(c).searches()) {
    expected.given = [c, profile, queries, explain = expected.explain](const Outputs& got) {
      std::vector<Answers> found = *queries;
      for (int64_t index = 0; index < std::ssize(found); ++index) narrow(found[index], got, index);
      Expected narrowed = expectations(c, profile, found);
      narrowed.explain = explain;
      return narrowed;
    };
  }
  return expected;
}

}  // namespace

void add_references(References& references) {
  for (const Builtin& builtin : adjudge::mesh::builtins())
    references.emplace(builtin.op(), expect_queries);
}

}  // namespace adjudge::reference::mesh
