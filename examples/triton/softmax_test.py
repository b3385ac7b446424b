import adjudge
from softmax import softmax


def test_softmax(dtype):
    x = adjudge.tensor("rows width", dtype, requires_grad=True)
    sizes = {"rows": (1, 64), "width": (1, 4096)}
    adjudge.assert_conforms(
        softmax, lambda x: x.softmax(-1), [x], sizes=sizes, precision={"saved": "f32"}
    )
