import adjudge
from attention import attention, reference


def test_attention(dtype, causal):
    q = adjudge.tensor("batch heads n dim", dtype, requires_grad=True)
    kv = adjudge.tensor("batch heads m dim", dtype, requires_grad=True)
    sizes = dict(batch=(1, 2), heads=(1, 3), n=(1, 130), m=(1, 130), dim=(33, 64))
    adjudge.assert_conforms(attention, reference, [q, kv, kv, causal], sizes=sizes)
