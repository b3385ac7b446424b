import adjudge
from matmul import matmul


def test_matmul(dtype):
    a = adjudge.tensor("m k", dtype, requires_grad=True)
    b = adjudge.tensor("k n", dtype, requires_grad=True)
    sizes = {"m": (1, 160), "n": (1, 160), "k": (0, 160)}
    adjudge.assert_conforms(matmul, lambda a, b: a @ b, [a, b], sizes=sizes)
