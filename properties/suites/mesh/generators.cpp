#include "properties/suites/mesh/generators.hpp"

#include <algorithm>
#include <iterator>

#include "properties/suites/data.hpp"
#include "reference/bounds/tape.hpp"
#include "reference/mesh/queries.hpp"

namespace adjudge::properties::mesh {
namespace {

using adjudge::mesh::Column;

Row row_of(std::initializer_list<Vector> vectors, std::initializer_list<double> scalars = {}) {
  Row row;
  for (const Vector& v : vectors) row.insert(row.end(), {v.x, v.y, v.z});
  row.insert(row.end(), scalars);
  return row;
}

class Aimer {
 public:
  Aimer(Random& random, const Builtin& builtin, const Surface& surface)
      : random_(random), builtin_(builtin), surface_(surface) {}

  Row row(Aim aim) {
    switch (builtin_.kind) {
      case Kind::evaluation:
        return place(aim);
      case Kind::point:
        return point(aim);
      case Kind::ray:
        return ray(aim);
      case Kind::segments:
        return segments(aim);
      default:
        return triangles(aim);
    }
  }

 private:
  int64_t any_face() { return random_.integer(0, std::ssize(surface_.faces) - 1); }
  double whole(int most) { return static_cast<double>(random_.integer(-most, most)); }
  Vector step(double size) { return any_direction(random_) * (size * surface_.size); }
  Vector around(double size) { return surface_.centre + step(random_.real(0, size)); }
  Vector on_lattice(int most, double spacing) {
    return surface_.centre +
           Vector{whole(most), whole(most), whole(most)} * (spacing * surface_.size);
  }
  Vector axis() { return random_.pick<Vector>({{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}) * random_.sign(); }
  /// Mostly one that cuts nothing off.
  double limit(double typical) {
    return random_.pick<double>(
        {INFINITY, 1e6 * typical, 1e6 * typical, typical * random_.real(0, 1.5)});
  }

  Row place(Aim aim) {
    const auto weight = [&] {
      return aim == Aim::typical ? random_.real(-0.25, 1)
                                 : random_.pick({0.0, 1.0, 0.5, faint(random_, 30)});
    };
    return {static_cast<double>(any_face()), weight(), weight()};
  }

  Row point(Aim aim) {
    const Triangle t = surface_.triangle(any_face());
    Vector at = random_.one_in(2) ? around(random_.pick({1.6, 1.6, 4.0}))
                                  : inside_of(random_, t) + step(random_.real(0, 0.3));
    if (aim == Aim::seams) at = seam_of(random_, t) + step(faint(random_, random_.pick({4, 12})));
    if (aim == Aim::lattice) {
      // Straight above or beside a seam, where a ray along an axis passes through it.
      at = random_.one_in(3) ? on_lattice(3, 0.5)
                             : seam_of(random_, t) + axis() * (surface_.size * random_.real(0, 1));
    }
    if (aim == Aim::degenerate)
      at = random_.pick({inside_of(random_, t), seam_of(random_, t), surface_.centre, around(100)});
    return row_of(
        {at}, {builtin_.seeks_furthest() ? surface_.size * random_.pick({0.0, random_.real(0, 3)})
                                         : limit(surface_.size / 2)});
  }

  Row ray(Aim aim) {
    const Triangle t = surface_.triangle(any_face());
    Vector target = aim == Aim::typical ? inside_of(random_, t) : seam_of(random_, t);
    Vector start = around(random_.pick({0.3, 3.0, 3.0, 30.0}));
    // From close by, the sides of an edge differ by less than a rounding of their products.
    if (aim == Aim::seams && random_.one_in(2)) start = target + step(faint(random_, 6));
    if (aim == Aim::typical && random_.one_in(6)) target = around(3);
    if (aim == Aim::lattice) {
      if (random_.one_in(3)) target = inside_of(random_, t);
      start = target + (axis() + axis() * random_.pick({0.0, 0.0, 0.5, 0.25})) *
                           (surface_.size * random_.pick({0.5, 3.0}));
    }
    if (aim == Aim::degenerate) {
      const Vector in_plane = target + (inside_of(random_, t) - target) * random_.real(-4, 4);
      start = random_.pick({in_plane, in_plane + step(faint(random_, 16)), inside_of(random_, t)});
      if (random_.one_in(4)) target = around(2);
    }
    const double pace = random_.pick({1.0, 1.0, 0.25, 64.0, random_.real(0.1, 4)});
    return row_of({start, (target - start) * pace}, {limit(1 / pace)});
  }

  Row segments(Aim aim) {
    const auto anywhere = [&] { return aim == Aim::lattice ? on_lattice(2, 1) : around(1); };
    const Vector p1 = anywhere();
    Vector q1 = anywhere();
    Vector p2 = anywhere();
    Vector q2 = anywhere();
    const auto on_first = [&] {
      return p1 + (q1 - p1) * random_.pick({0.0, 1.0, random_.real(-0.3, 1.3), random_.real(0, 1)});
    };
    if (aim == Aim::seams || (aim == Aim::typical && random_.one_in(2))) {
      const Vector near =
          on_first() + step(aim == Aim::typical ? 0.3 : random_.pick({0.0, faint(random_, 12)}));
      p2 = near + (near - q2) * random_.pick({0.0, 1.0, 0.5});
    }
    const double epsilon = std::pow(surface_.size, 2) * random_.pick({0.0, 1e-6, 1e-6, 0.1});
    if (aim == Aim::degenerate) {
      const int64_t which = random_.integer(0, 5);
      if (which < 3) {
        p2 = on_first() + step(random_.pick({0.0, 0.2}));
        q2 = p2 + (q1 - p1) * random_.real(-2, 2) + step(random_.pick({0.0, faint(random_, 16)}));
      }
      const auto stub = [&] {
        return any_direction(random_) * (std::sqrt(epsilon) * random_.pick({0.0, 0.9, 1.1}));
      };
      if (which == 3 || which == 5) q1 = p1 + stub();
      if (which >= 4) q2 = p2 + stub();
    }
    return row_of({p1, q1, p2, q2}, {epsilon});
  }

  Row triangles(Aim aim) {
    std::array<Vector, 6> p;
    for (Vector& each : p) each = aim == Aim::lattice ? on_lattice(2, 1) : around(1);
    if (aim == Aim::seams)
      p[random_.integer(3, 5)] = seam_of(random_, {p[0], p[1], p[2]}) + step(faint(random_, 12));
    if (aim == Aim::lattice && random_.one_in(2)) {
      for (const auto level = random_.pick({&Vector::x, &Vector::y, &Vector::z}); Vector& each : p)
        each.*level = 0;
    }
    if (aim == Aim::degenerate) {
      // Both in one plane across an axis, or the second's corner or edge in the plane of the first.
      const auto level = random_.pick({&Vector::x, &Vector::y, &Vector::z});
      const Vector shift = step(random_.real(0, 0.5));
      const double scale = random_.pick({1.0, 0.2, 5.0});
      for (int k = 3; k < 6; ++k) p[k] = surface_.centre + (p[k] - surface_.centre) * scale + shift;
      std::swap(p[3], p[random_.integer(3, 5)]);
      for (int64_t k = random_.pick({3, 4, 5, 5, 5}); k >= 0; --k)
        p[k].*level = surface_.centre.*level;
      std::rotate(p.begin() + 3, p.begin() + random_.integer(3, 5), p.end());
    }
    return row_of({p[0], p[1], p[2], p[3], p[4], p[5]});
  }

  Random& random_;
  const Builtin& builtin_;
  const Surface& surface_;
};

reference::mesh::Query prepared(const reference::mesh::Queries& queries, const Row& row,
                                DType dtype) {
  reference::traced::Tape tape;
  reference::mesh::Row inputs;
  for (const double x : row) inputs.push_back(reference::traced::constant(x, dtype));
  return queries.prepare(inputs);
}

Row at_the_limit(Random& random, Aimer& aimer, const reference::mesh::Queries& queries,
                 bool furthest) {
  Row row = aimer.row(Aim::typical);
  row.back() = furthest ? 0 : INFINITY;
  const auto [least, most] = prepared(queries, row, DType::f32).distance.value();
  row.back() = std::max(random.one_in(3) != furthest ? most * (1 + 1e-6) : least * (1 - 1e-6), 0.0);
  return row;
}

/// Two queries on the way between two others, on either side of where the outcome changes.
std::array<Row, 2> astride(Random& random, Aimer& aimer, const reference::mesh::Queries& queries,
                           Aim aim, DType dtype) {
  constexpr int kTries = 8;
  const int halvings = dtype == DType::f64 ? 36 : 17;
  const auto outcome = [&](const Row& row) {
    const reference::mesh::Query query = prepared(queries, row, dtype);
    return aim == Aim::sign_verge ? query.signs : query.outcome;
  };
  const auto finite = [&] {
    Row row = aimer.row(random.pick({Aim::typical, Aim::typical, Aim::seams, Aim::degenerate}));
    while (std::isinf(row.back())) row = aimer.row(Aim::typical);
    if (aim == Aim::sign_verge) row.back() = 1e20;
    return row;
  };
  Row near = finite();
  const std::vector<double> own = outcome(near);
  Row far = finite();
  for (int i = 0; i < kTries && outcome(far) == own; ++i) far = finite();
  for (int i = 0; i < halvings; ++i) {
    Row middle(near.size());
    std::ranges::transform(near, far, middle.begin(),
                           [](double a, double b) { return (a + b) / 2; });
    (outcome(middle) == own ? near : far) = middle;
  }
  // The far one may have ended where rounding allows either.
  std::ranges::transform(near, far, far.begin(), [](double a, double b) { return 2 * b - a; });
  return {near, far};
}

Params params_for(Random& random, const Builtin& builtin) {
  if (builtin.name.ends_with("sign_normal")) return {{"epsilon", random.pick({1e-3, 1e-3, 0.01})}};
  if (builtin.name.ends_with("sign_parity")) {
    return {{"n_sample", random.pick<int64_t>({1, 2, 3})},
            {"perturbation_scale", random.pick({0.1, 0.5, 2.0})}};
  }
  if (builtin.name.ends_with("winding_number")) {
    return {{"accuracy", random.pick({2.0, 1000.0, 1000.0, 1000.0})},
            {"threshold", random.pick({0.5, 0.5, 0.2, -0.1})}};
  }
  return {};
}

}  // namespace

Case case_of(Random& random, const Builtin& builtin, const Surface& surface,
             const std::vector<Row>& rows, Params params, DType dtype) {
  Case c{.op = builtin.op(), .params = std::move(params)};
  if (builtin.has_mesh()) surface.add_to(c);
  if (builtin.vertices == "velocities")
    c.inputs["velocities"] =
        make_tensor(random, DType::f32, c.input("points").shape(), Style::uniform);
  for (int first = 0; const Column& column : builtin.inputs) {
    std::vector<double> values;
    for (const Row& row : rows)
      values.insert(values.end(), &row[first], &row[first] + column.width);
    c.inputs[column.name] = Tensor::of(column.dtype == DType::f32 ? dtype : column.dtype,
                                       column.shape(std::ssize(rows)), values);
    first += column.width;
  }
  for (const Column& column : builtin.outputs) {
    if (!column.differentiable) continue;
    if (!c.seeds) c.seeds.emplace();
    Tensor& seed = (*c.seeds)[column.name] =
        Tensor::zeros(DType::f32, column.shape(std::ssize(rows)));
    // One seed alone has the tightest bound.
    for (int64_t i = 0; i < seed.count(); ++i)
      seed.set(i, random.one_in(3) ? 0 : random.sign() * random.real(0.5, 2));
  }
  return c;
}

Case make_case(Random& random, const Builtin& builtin, Form form, Aim aim, int64_t queries,
               DType dtype) {
  const Surface surface = make_surface(random, form);
  const Params params = params_for(random, builtin);
  Aimer aimer(random, builtin, surface);
  std::vector<Row> rows;
  if (aim >= Aim::limit) {
    Case blank = case_of(random, builtin, surface, {}, params, dtype);
    // Signs take the reference long, and an adjoint case has none.
    if (aim == Aim::sign_verge) blank = blank.forward();
    const reference::mesh::Queries on_surface(blank);
    while (aim == Aim::limit && std::ssize(rows) < queries)
      rows.push_back(at_the_limit(random, aimer, on_surface, builtin.seeks_furthest()));
    while (std::ssize(rows) < queries)
      std::ranges::move(astride(random, aimer, on_surface, aim, dtype), std::back_inserter(rows));
  }
  while (std::ssize(rows) < queries) rows.push_back(aimer.row(aim));
  return case_of(random, builtin, surface, rows, params, dtype);
}

}  // namespace adjudge::properties::mesh
