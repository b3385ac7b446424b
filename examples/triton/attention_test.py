import adjudge
from attention import attention, reference


def test_attention(dtype, causal):
    q = adjudge.tensor("b h n d", dtype, requires_grad=True)
    kv = adjudge.tensor("b h m d", dtype, requires_grad=True)
    sizes = {"b": (1, 2), "h": (1, 3), "n": (1, 130), "m": (1, 130), "d": (33, 64)}
    adjudge.assert_conforms(
        attention,
        reference,
        [q, kv, kv, causal],
        sizes=sizes,
        precision={"saved": "f32"},
    )
