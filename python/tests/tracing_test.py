"""A traced graph computes what PyTorch does, in the form that the bounds need."""

import functools
import math
import random

import adjudge
import pytest
import spellings
import torch
import torch.nn.functional as F
from adjudge.tracing import Input, UnknownOp, Untraceable, name_results, trace
from graphs import assert_agrees, floats, ops, traced
from references import REFERENCES, half, labels, rows, w, x


def nodes(result, op):
    return [node for node in result.graph["nodes"] if node["op"] == op]


@pytest.mark.parametrize("name", REFERENCES)
def test_values_and_gradients_are_pytorchs(name):
    assert_agrees(*REFERENCES[name])


def test_a_wrong_graph_does_not_agree():
    for wrong in (lambda x: x * 1.000001, lambda x: x.detach()):
        with pytest.raises(AssertionError):
            assert_agrees(
                lambda x, wrong=wrong: x + 0 if type(x) is torch.Tensor else wrong(x), x
            )


@pytest.mark.parametrize(
    "spelling", spellings.PRIMITIVES, ids=lambda spelling: spelling[0]
)
def test_a_spelled_out_primitive_is_recognised(spelling):
    found = set(ops(assert_agrees(*spelling[1:])))
    assert found - {
        "input",
        "constant",
        "view",
        "cast",
        "negate",
        "multiply",
        "add",
    } == {spelling[0]}


@pytest.mark.parametrize("spelling", spellings.ATTENTIONS)
def test_attention_takes_in_its_scores(spelling):
    causal, biased, reference, q, *rest = spelling
    result = assert_agrees(reference, q, *rest)
    (attention,) = nodes(result, "attention")
    assert result.graph["nodes"][attention["of"][0]]["shape"][-1] == q.shape[-1]
    assert (attention.get("causal", False), len(attention["of"]) == 4) == (
        causal,
        biased,
    )


@pytest.mark.parametrize("spelling", spellings.OTHER_SCORES)
def test_other_scores_are_a_bias(spelling):
    result = assert_agrees(*spelling)
    (attention,) = nodes(result, "attention")
    assert result.graph["nodes"][attention["of"][0]]["shape"][-1] == 0


@pytest.mark.parametrize(
    "spelling", spellings.LOOKALIKES, ids=lambda spelling: spelling[0]
)
def test_a_lookalike_is_left_as_it_is(spelling):
    assert spelling[0] not in ops(assert_agrees(*spelling[1:]))


def test_only_the_users_casts_narrow():
    def narrowing(reference):
        casts = nodes(traced(reference, half), "cast")
        return [node for node in casts if node["dtype"] == "bf16"]

    for op in (
        F.hardswish,
        F.gelu,
        F.softshrink,
        F.instance_norm,
        lambda x: F.rms_norm(x, (2,)),
    ):
        assert not narrowing(lambda x, op=op: op(x.view(4, 3, 2)))
    (cast,) = narrowing(lambda x: x.float().exp().to(x.dtype) * x)
    assert "inner" not in cast


def test_steps_inside_an_op_are_inner():
    def held(reference):
        found = traced(reference, x, w).graph["nodes"]
        moves = ("input", "constant", "view")
        return [
            node["op"]
            for node in found
            if node["op"] not in moves and "inner" not in node
        ]

    assert held(lambda x, w: F.silu(x) * w) == ["multiply", "multiply"]
    assert held(lambda x, w: x.sigmoid() * x * w) == ["sigmoid", "multiply", "multiply"]
    assert held(lambda x, w: F.layer_norm(x, (6,), w, w)) == ["add"]
    assert held(lambda x, w: F.rms_norm(x, (6,), w)) == ["rsqrt", "multiply"]
    assert held(lambda x, w: spellings.softmax(x, 0) * w) == ["softmax", "multiply"]


def test_views_compose_and_equal_nodes_merge():
    def reference(x):
        x.cos()
        return (
            x.T[1:].flip(0)[None, :, ::2].exp()
            + x.flip(1)[::2, :5].T.unsqueeze(0).exp()
        )

    assert ops(assert_agrees(reference, x)) == ["input", "view", "exp", "add"]


def any_view(x, draw):
    for _ in range(draw.randrange(4)):
        axis = draw.randrange(x.dim())
        start = draw.randrange(x.shape[axis])
        end = draw.randint(start + 1, x.shape[axis])
        steps = [
            x.movedim(axis, 0),
            x.narrow(axis, start, end - start),
            x.select(axis, start).unsqueeze(draw.randrange(x.dim())),
            x.movedim(axis, 0)[start::2],
        ]
        if x.is_contiguous():
            steps += [x.view(-1, n) for n in (2, 3, 4) if x.numel() % n == 0]
        x = draw.choice(steps)
    return x


@pytest.mark.parametrize("seed", range(30))
def test_writes_through_any_views(seed):
    def reference(x):
        draw, x, seen = random.Random(seed), x.clone(), []
        for step in range(6):
            any_view(x, draw).mul_(0.5).add_(step)
            part = any_view(x, draw).flip(-1).contiguous()
            seen.append(any_view(part, draw).reshape(-1)[::2] + 1)
        return x, seen

    assert_agrees(reference, floats(3, 4, 6))


def test_a_loop_that_fills_a_tensor_joins_it_once():
    found = ops(traced(*REFERENCES["fill columns"]))
    assert found.count("concatenate") == 1
    assert "scatter" not in found


def test_a_mean_of_products_is_a_sum():
    assert "mean" in ops(traced(lambda x, w: (x + w).float().mean(0), x, w))
    assert "mean" not in ops(traced(lambda x, w: (x * w).mean(), x, w))
    assert "mean" not in ops(traced(F.l1_loss, x, x))


def test_an_index_is_marked_before_any_arithmetic():
    graph = traced(F.cross_entropy, x, labels).graph["nodes"]
    (index,) = [node for node in graph if node["op"] == "index"]
    assert index["number"] == 6
    node = graph[index["of"][0]]
    while node["op"] != "input":
        assert node["op"] in ("view", "cast", "where")
        node = graph[node["of"][-1]]
    assert node["name"] == "b"


def test_inputs_constants_and_output_types():
    weight = torch.nn.Parameter(torch.ones(3))
    given = Input("x", torch.bfloat16, (3,), True, -1, math.inf)
    unused = Input("unused", torch.int32, ())
    result = trace(
        lambda xs, n: xs[0] * weight * n, [[given, unused], 2], {"out": torch.float16}
    )
    assert nodes(result, "input") == [
        {
            "op": "input",
            "dtype": "bf16",
            "shape": [3],
            "grad": True,
            "name": "x",
            "low": -1,
        },
        {"op": "input", "dtype": "i32", "shape": [], "name": "unused"},
        {"op": "input", "dtype": "f32", "shape": [3], "name": "_c0", "captured": True},
    ]
    assert torch.equal(result.constants["_c0"], weight)
    last = result.graph["nodes"][result.graph["outputs"]["out"]]
    assert (last["op"], last["dtype"]) == ("cast", "f16")


def test_cuda_is_any_device():
    def reference(x):
        ramp = torch.arange(6, device="cuda") + torch.tensor(
            [1], device=torch.device("cuda", 0)
        )
        return x.cuda() + ramp.to("cuda:0", torch.float32) + w.to(0).cpu()

    assert traced(reference, x).graph["outputs"].keys() == {"out"}


def test_results_are_named():
    assert list(name_results(x)) == ["out"]
    assert list(name_results((x, None, [x, x], 3))) == ["out0", "out2_0", "out2_1"]
    assert list(name_results({"y": x, "z": None})) == ["y"]
    result = traced(lambda x, w: (x.mul_(2), x + w), x, w)
    assert (list(result.graph["outputs"]), result.updated) == (["a", "out1"], ["a"])


def test_needs_names_all_that_is_read_and_no_more():
    def reference(x, table, lengths, flag):
        return x[table][: lengths[0]] * (2 if flag else 3)

    inputs = [Input("x", x.dtype, x.shape), Input("table", torch.int64, (5,))]
    inputs += [Input("lengths", torch.int32, (2,)), Input("flag", torch.bool, ())]
    result = trace(reference, inputs)
    assert result.needs == ["lengths", "flag"]
    assert [node["number"] for node in nodes(result, "index")] == [4]


def test_numbers_in_a_subscript_are_drawn_within_its_axes():
    seen = []

    def kernel(x, rows, lengths):
        seen.append((rows.tolist(), lengths.tolist()))
        return torch.stack([x[r, :n].sum() for r, n in zip(*seen[-1])])

    def reference(x, rows, lengths):
        return torch.stack(
            [x[rows[i], ..., :n].sum() for i, n in enumerate(lengths.tolist())]
        )

    integers = adjudge.tensor("4", torch.int32)
    inputs = [adjudge.tensor("3 5", torch.float32), integers, integers]
    adjudge.assert_conforms(kernel, reference, inputs)
    assert {r for rows, _ in seen for r in rows} == {0, 1, 2}
    assert {n for _, lengths in seen for n in lengths} == {1, 2, 3, 4, 5}


def test_pytorchs_own_loss_on_logits_conforms():
    loss = functools.partial(F.binary_cross_entropy_with_logits, reduction="none")
    x = adjudge.tensor("64", torch.float32, requires_grad=True)
    target = adjudge.tensor("64", torch.float32, low=0, high=1)
    for kernel in (loss, lambda x, t: F.softplus(x, threshold=30) - x * t):
        adjudge.assert_conforms(kernel, lambda x, t: loss(x, t), [x, target])


def test_a_stand_in_that_does_not_fit_is_no_error():
    assert_agrees(lambda x, n: x.split(n.tolist()), x, torch.tensor([1, 3]))
    with pytest.raises(RuntimeError, match="split_with_sizes"):
        traced(lambda x, n: x.split(n.tolist()), x, torch.tensor([1, 2]))


def test_what_a_reference_closes_over_is_left_as_it_was():
    norm = torch.nn.BatchNorm1d(6).double()
    traced(norm, x)
    assert not norm.running_mean.any()
    assert norm.num_batches_tracked == 0


def test_a_module_may_be_converted_on_the_way():
    layer = torch.nn.Linear(6, 2)
    assert_agrees(
        lambda x: layer.to(x.device, x.dtype)(x),
        x,
    )
    assert (type(layer.weight), layer.weight.dtype) == (torch.nn.Parameter, x.dtype)


def test_a_cached_table_serves_later_traces_and_plain_calls():
    ramp = functools.cache(lambda n: torch.arange(n) * 2)
    for _ in range(2):
        assert_agrees(lambda x: x * ramp(6), x)
    assert type(ramp(6)) is torch.Tensor
    assert ramp(6).tolist() == [0, 2, 4, 6, 8, 10]
    kept = []
    traced(lambda x: kept.append(x) or x, x)
    with pytest.raises(ValueError, match="earlier call"):
        traced(lambda x: x + kept[0], x)


@pytest.mark.parametrize(
    ("error", "words", "reference"),
    [
        (UnknownOp, "aten.lgamma", lambda x, r: x.lgamma()),
        (UnknownOp, "linalg_inv", lambda x, r: torch.linalg.inv(x[:, :4])),
        (UnknownOp, "fft_rfft", lambda x, r: torch.fft.rfft(x).abs()),
        (UnknownOp, "bits", lambda x, r: x.view(torch.int64)),
        (Untraceable, "float input 'a'", lambda x, r: x if x.sum() > 0 else -x),
        (Untraceable, "float input 'a'", lambda x, r: x[x > 0]),
        (Untraceable, "float input 'a'", lambda x, r: r[: x.argmax()]),
        (Untraceable, "float input 'a'", lambda x, r: torch.tensor(x.detach().numpy())),
        (Untraceable, "random", lambda x, r: F.dropout(x, 0.1)),
        (Untraceable, "random", lambda x, r: x + torch.randn_like(x)),
        (Untraceable, "random", lambda x, r: x.normal_()),
        (
            Untraceable,
            "random",
            lambda x, r: F.scaled_dot_product_attention(x, x, x, None, 0.1),
        ),
        (UnknownOp, "a write through", lambda x, r: r.view(torch.int32).zero_()),
        (Untraceable, "random", lambda x, r: torch.nn.Linear(6, 2).double()(x)),
        (Untraceable, "address", lambda x, r: x.data_ptr()),
    ],
)
def test_an_error_names_its_cause_and_line(error, words, reference):
    with pytest.raises(error, match=words) as raised:
        traced(reference, x, rows)
    assert f"{__file__}:{reference.__code__.co_firstlineno}" in str(raised.value)
    assert torch.is_grad_enabled()
    assert type(torch.ones(1)) is torch.Tensor


@pytest.mark.parametrize(
    "reference",
    [
        lambda x: x + x.T,
        lambda x: x @ x,
        lambda x: x @ x.T.float(),
        lambda x: x.sum(2),
        lambda x: x.view(5, -1),
        lambda x: torch.cat([x, x.T]),
        lambda x: x.topk(7),
        lambda x: x[:1].expand(4, 6).add_(1),
        lambda x: x[0].add_(x),
        lambda x: F.layer_norm(x, (4,)),
    ],
)
def test_what_pytorch_refuses_is_refused(reference):
    for call in (reference, functools.partial(traced, reference)):
        with pytest.raises((RuntimeError, IndexError)):
            call(floats(4, 6))
