#include "device/codegen/math_overloads.hpp"

namespace adjudge::codegen {
namespace {

constexpr const char* kEvery = "scalar vecN matMN quat xform";
constexpr const char* kComposites = "vecN matMN quat xform";
constexpr const char* kSmallSquares = "mat22 mat33 mat44";
constexpr Domain kNumbers = Domain::numbers;

// clang-format off
constexpr Overload kArithmetic[] = {
    {"add sub", "a:T b:T", "T", kEvery, kNumbers},
    {"neg pos", "x:T", "T", "scalar vecN matMN quat", kNumbers},
    {"mul", "a:scalar b:scalar", "scalar", "", kNumbers},
    {"mul", "a:T b:scalar", "T", kComposites, kNumbers},
    {"mul", "a:scalar b:T", "T", kComposites, kNumbers},
    {"div div_approx", "a:T b:scalar", "T", "scalar vecN matMN quat", kNumbers},
    {"div div_approx", "a:scalar b:T", "T", "vecN matMN quat", kNumbers},
    {"mod", "a:T b:T", "T", "scalar vecN", kNumbers},
    {"floordiv", "a:scalar b:scalar", "scalar", "", kNumbers, Slope::flat},
    {"cw_mul cw_div", "a:T b:T", "T", "vecN matMN", kNumbers},
    {"lerp", "a:T b:T t:scalar", "T", kEvery},
    {"smoothstep", "a:scalar b:scalar x:scalar", "scalar"},
};
constexpr Overload kSelection[] = {
    {"min max", "a:T b:T", "T", "scalar vecN", kNumbers},
    {"min max", "a:vecN", "scalar", "", kNumbers},
    {"argmin argmax", "a:vecN", "uint", "", kNumbers, Slope::flat},
    {"bit_and bit_or bit_xor lshift rshift", "a:T b:T", "T", "scalar vecN matMN", Domain::integers},
    {"invert", "a:T", "T", "scalar vecN matMN", Domain::integers},
    {"clamp", "x:scalar low:scalar high:scalar", "scalar", "", kNumbers},
    {"abs", "x:T", "T", "scalar vecN", kNumbers},
    {"sign", "x:T", "T", "scalar vecN", kNumbers, Slope::flat},
    {"step nonzero", "x:scalar", "scalar", "", kNumbers, Slope::flat},
    {"round rint trunc floor ceil", "x:scalar", "scalar", "", Domain::floats, Slope::flat},
    {"isfinite isnan isinf", "a:T", "bool", "scalar vecN matMN quat", Domain::floats, Slope::flat},
    {"frac", "x:scalar", "scalar"},
    {"copysign", "x:scalar y:scalar", "scalar"},
};
constexpr Overload kFunctions[] = {
    {"sqrt cbrt exp log log2 log10 sin cos tan asin acos atan sinh cosh tanh degrees radians "
     "erf erfc erfinv erfcinv", "x:scalar", "scalar"},
    {"pow", "x:scalar y:scalar", "scalar"},
    {"atan2", "y:scalar x:scalar", "scalar"},
};
constexpr Overload kVectors[] = {
    {"dot", "a:T b:T", "scalar", "vecN quat", kNumbers},
    {"length_sq", "a:T", "scalar", "vecN quat", kNumbers},
    {"length", "a:T", "scalar", "vecN quat"},
    {"normalize", "a:T", "T", "vecN quat"},
    {"cross", "a:vec3 b:vec3", "vec3", "", kNumbers},
    {"norm_l1 norm_l2", "v:vecN", "scalar"},
    {"norm_huber norm_pseudo_huber", "v:vecN delta:scalar=1", "scalar"},
    {"smooth_normalize", "v:vecN delta:scalar=1", "vecN"},
};
constexpr Overload kMatrices[] = {
    {"mul", "a:matMN b:vecN", "vecM", "", kNumbers},
    {"mul", "a:vecM b:matMN", "vecN", "", kNumbers},
    {"mul", "a:matMK b:matKN", "matMN", "", kNumbers},
    {"ddot", "a:matMN b:matMN", "scalar", "", kNumbers},
    {"outer", "a:vecM b:vecN", "matMN", "", kNumbers},
    {"skew", "vec:vec3", "mat33", "", kNumbers},
    {"transpose", "a:matMN", "matNM", "", kNumbers},
    {"trace", "a:matNN", "scalar", "", kNumbers},
    {"diag", "vec:vecN", "matNN", "", kNumbers},
    {"get_diag", "mat:matNN", "vecN", "", kNumbers},
    {"determinant", "a:T", "scalar", kSmallSquares},
    {"inverse inverse_approx", "a:T", "T", kSmallSquares},
};
constexpr Overload kFactors[] = {
    {"svd2", "A:mat22", "U:mat22 sigma:vec2 V:mat22"},
    {"svd3", "A:mat33", "U:mat33 sigma:vec3 V:mat33"},
    {"qr3", "A:mat33", "Q:mat33 R:mat33"},
    {"eig3", "A:mat33", "Q:mat33 d:vec3"},
};
constexpr Overload kEuler[] = {
    {"quat_rpy", "roll:scalar pitch:scalar yaw:scalar", "quat"},
    {"quat_to_rpy", "q:quat", "vec3"},
    {"quat_from_euler", "e:vec3 i:int j:int k:int", "quat"},
    {"quat_to_euler", "q:quat i:int j:int k:int", "vec3"},
};
constexpr Overload kQuaternions[] = {
    {"mul", "a:quat b:quat", "quat"},
    {"quat_inverse", "quat:quat", "quat"},
    {"quat_rotate quat_rotate_inv", "quat:quat vec:vec3", "vec3"},
    {"quat_from_axis_angle", "axis:vec3 angle:scalar", "quat"},
    {"quat_to_axis_angle", "quat:quat", "axis:vec3 angle:scalar"},
    {"quat_from_matrix", "mat:T", "quat", "mat33 mat44"},
    {"quat_to_matrix", "quat:quat", "mat33"},
    {"quat_slerp", "a:quat b:quat t:scalar", "quat"},
    {"quat_twist", "axis:vec3 q:quat", "quat"},
    {"quat_twist_angle quat_twist_angle_signed", "axis:vec3 q:quat", "scalar"},
};
constexpr Overload kTransforms[] = {
    {"mul", "a:xform b:xform", "xform"},
    {"transform_get_translation", "xform:xform", "vec3"},
    {"transform_get_rotation", "xform:xform", "quat"},
    {"transform_multiply", "a:xform b:xform", "xform"},
    {"transform_inverse", "xform:xform", "xform"},
    {"transform_point", "xform:xform point:vec3", "vec3"},
    {"transform_point", "mat:mat44 point:vec3", "vec3"},
    {"transform_vector", "xform:xform vec:vec3", "vec3"},
    {"transform_vector", "mat:mat44 vec:vec3", "vec3"},
    {"transform_from_matrix", "mat:mat44", "xform"},
    {"transform_to_matrix", "xform:xform", "mat44"},
    {"transform_compose", "position:vec3 rotation:quat scale:vec3", "mat44"},
    {"transform_decompose", "m:mat44", "position:vec3 rotation:quat scale:vec3"},
};
constexpr Overload kSpatial[] = {
    {"spatial_top spatial_bottom", "svec:vec6", "vec3"},
    {"spatial_dot", "a:vec6 b:vec6", "scalar"},
    {"spatial_cross spatial_cross_dual", "a:vec6 b:vec6", "vec6"},
    {"spatial_adjoint", "r:mat33 s:mat33", "mat66"},
    {"velocity_at_point", "qd:vec6 r:vec3", "vec3"},
    {"transform_twist transform_wrench", "t:xform x:vec6", "vec6"},
};
// clang-format on

}  // namespace

std::vector<MathHeader> math_headers() {
  return {{"math/arithmetic.cuh", kArithmetic}, {"math/selection.cuh", kSelection},
          {"math/functions.cuh", kFunctions},   {"math/vector.cuh", kVectors},
          {"math/matrix.cuh", kMatrices},       {"math/factors.cuh", kFactors},
          {"math/euler.cuh", kEuler},           {"math/quaternion.cuh", kQuaternions},
          {"math/transform.cuh", kTransforms},  {"math/spatial.cuh", kSpatial}};
}

}  // namespace adjudge::codegen
