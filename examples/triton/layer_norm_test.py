import adjudge
from layer_norm import layer_norm, reference


def test_layer_norm(dtype):
    x = adjudge.tensor("rows width", dtype, requires_grad=True)
    w = adjudge.tensor("width", dtype, requires_grad=True)
    sizes = {"rows": (1, 64), "width": (2, 4096)}
    adjudge.assert_conforms(
        layer_norm, reference, [x, w, w], sizes=sizes, precision={"saved": "f32"}
    )
