"""Triton kernels on the emulator, and what a session changes in PyTorch."""

import inspect
import os
import runpy
import subprocess
import sys

import adjudge
import pytest
import torch
import triton
import triton.language as tl
from adjudge import launching
from adjudge.launching import session
from triton.tools.tensor_descriptor import TensorDescriptor


@triton.jit
def scale(x_ptr, out_ptr, n, factor, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    x = tl.load(x_ptr + at, mask=at < n)
    tl.store(out_ptr + at, x * factor, mask=at < n)


def run_scale(x, out, n=None):
    n = x.numel() if n is None else n
    return scale[(triton.cdiv(n, 128),)](x, out, n, 2.0, BLOCK=128)


def place(kernel, text):
    lines, first = inspect.getsourcelines(kernel.fn)
    return f"launching_test.py:{first + [text in line for line in lines].index(True)}:"


def test_a_kernel_runs_and_is_counted():
    x, out = torch.randn(3001), torch.zeros(3001)
    with session() as s:
        run_scale(x, out)
        run_scale(x, out, n=0)
    assert torch.equal(out, 2 * x)
    assert (s.findings, s.launches, s.configurations) == ([], 1, 1)
    assert not s.flushing_atomics


def test_a_fault_names_the_line_and_the_parameter():
    with session() as s:
        run_scale(torch.ones(100), torch.zeros(101), n=101)
        run_scale(torch.ones(101), torch.zeros(100), n=101)
    (finding,) = s.findings
    assert finding.startswith(place(scale, "tl.load") + " out-of-bounds read")
    assert "offset 400 of 'x_ptr' (400 bytes)" in finding


def test_outside_a_session_a_finding_raises():
    with pytest.raises(launching.KernelFault, match="out-of-bounds write.*'out_ptr'"):
        run_scale(torch.ones(101), torch.zeros(100))


def test_views_of_one_storage_share_it():
    both = torch.arange(601.0)
    with session() as s:
        run_scale(both[1:301], both[301:])
        assert torch.equal(both[301:], 2 * torch.arange(1.0, 301)) and not s.findings
        run_scale(both[:300], both[1:301])
    assert "__sync" not in s.findings[0]
    assert "data race" in s.findings[0] and "'x_ptr, out_ptr'" in s.findings[0]


def test_a_storage_keeps_its_alignment():
    skewed = torch.from_numpy(torch.arange(260.0).numpy()[1:])
    aligned = skewed[3:]
    assert (skewed.data_ptr() % 16, aligned.data_ptr() % 16) == (4, 0)
    with session() as s:
        scale[(1,)](aligned, aligned, 256, 2.0, BLOCK=512)
    assert s.findings == []
    assert skewed.tolist() == [1, 2, 3, *range(8, 520, 2)]


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_using_empty_memory_is_a_finding(dtype):
    with session() as s:
        x, out = torch.empty(100, dtype=dtype), torch.empty(100, dtype=dtype)
        x[:99] = 1
        run_scale(x, out, n=99)
        assert s.findings == [] and out[98] == 2 and out[99].isnan()
        run_scale(x, out)
    assert s.findings[0].startswith(place(scale, "tl.load") + " uninitialised read")


def test_empty_is_poison_in_backward_and_in_custom_ops():
    seen = []

    def look(x):
        seen.extend([torch.empty_like(x), x.new_empty(3, device="cuda")])
        return x.clone()

    class Function(torch.autograd.Function):
        forward = staticmethod(lambda ctx, x: look(x))
        backward = staticmethod(lambda ctx, grad: look(grad))

    op = torch.library.Library("launching_test", "DEF")
    op.define("look(Tensor x) -> Tensor")
    op.impl("look", look, "CUDA")
    x = torch.ones(3, requires_grad=True)
    with session():
        Function.apply(x).sum().backward()
        torch.autograd.grad(Function.apply(x).sum(), x)
        torch.ops.launching_test.look(x.detach())
        assert torch.empty(2, dtype=torch.uint8).tolist() == [0xA5, 0xA5]
    assert len(seen) == 10
    with pytest.raises(NotImplementedError):
        torch.ops.launching_test.look(x.detach())
    assert torch.cat(seen).view(torch.int32).unique().tolist() == [0x7FE5A5A5]


def test_cuda_means_the_cpu_until_the_session_ends():
    with session(arch="sm_90"):
        x = torch.zeros(4, device="cuda:0").cuda().to("cuda").to(torch.device("cuda"))
        assert (
            x.is_cuda and x.device.type == "cuda" and isinstance(x.device, torch.device)
        )
        assert x.device == triton.runtime.driver.active.get_active_torch_device()
        assert torch.cuda.is_available() and torch.cuda.get_device_capability() == (
            9,
            0,
        )
        assert torch.cuda.get_device_properties(x.device).multi_processor_count == 132
        with torch.cuda.device(x.device.index), torch.cuda.stream(torch.cuda.Stream()):
            layer = torch.nn.Linear(4, 4, device=x.device).to("cuda").cuda()
            torch.cuda.current_stream().synchronize()
        with torch.device("cuda"):
            assert torch.ones(1).is_cuda
        with torch.autocast(x.device.type):
            assert layer(x).dtype == torch.float16
    assert not x.is_cuda and x.device.type == "cpu"
    if torch.version.cuda is None:
        assert not torch.cuda.is_available()
        with pytest.raises((AssertionError, RuntimeError)):
            x.cuda()


@triton.jit
def kinds(out, pair, nothing, one, big, flag, half: tl.float16, double: tl.float64):
    at = tl.program_id(0) + 2 * tl.program_id(1) + 6 * tl.program_id(2)
    value = tl.load(pair[0] + at) * pair[1] + one + big + flag + half + double
    if nothing is None:
        tl.store(out + at, value)


def test_every_kind_of_argument_on_a_grid_of_three_axes():
    x, out = torch.arange(24.0).double(), torch.zeros(24).double()
    kinds[(2, 3, 4)](out, (x, -3), None, 1, 2**40, True, 0.5, 0.25)
    assert torch.equal(out, -3 * x + 2**40 + 2.75)


@triton.jit
def copy_tile(source, out):
    out.store([0, 0], source.load([8, 0]))


@pytest.mark.parametrize("arch", ["sm_80", "sm_90"])
def test_tensor_descriptors(arch):
    x, out = torch.randn(13, 16)[1:], torch.ones(8, 16)
    source = TensorDescriptor.from_tensor(x, [8, 16], padding="nan")
    with session(arch=arch) as s:
        copy_tile[(1,)](source, TensorDescriptor.from_tensor(out, [8, 16]))
    assert not s.findings
    assert torch.equal(out[:4], x[8:]) and out[4:].isnan().all()

    too_long = TensorDescriptor(out[1:], [8, 16], [16, 1], [8, 16])
    with session(arch=arch) as s:
        copy_tile[(1,)](source, too_long)
    assert "at offset 512 of 'out'" in s.findings[0]


@triton.jit
def through_table(table, n):
    source = tl.load(table).to(tl.pointer_type(tl.float32))
    target = tl.load(table + 1).to(tl.pointer_type(tl.float32))
    at = tl.arange(0, 32)
    tl.store(target + at, tl.load(source + at, mask=at < n), mask=at < n)


def test_addresses_that_arrive_as_integers():
    x, out = torch.randn(20), torch.zeros(19)
    table = torch.tensor([x[1:].data_ptr(), out.data_ptr()])
    through_table[(1,)](table, 19)
    assert torch.equal(out, x[1:])
    assert table.tolist() == [x[1:].data_ptr(), out.data_ptr()]
    with pytest.raises(launching.KernelFault, match=r"offset 80 of '\*table\[0\]'"):
        through_table[(1,)](table, 20)


@triton.jit
def choose(flag, yes, no, out):
    if tl.load(flag):
        value = tl.load(yes)
    else:
        value = tl.load(no)
    tl.store(out, value)


def test_a_choice_between_parameters():
    out = torch.zeros(1)
    for flag, wanted in enumerate([3, 2]):
        choose[(1,)](torch.tensor([flag]), out + 2, out + 3, result := out.clone())
        assert result.item() == wanted


@triton.jit
def product(a, b, out, N: tl.constexpr):
    at = tl.arange(0, N)[:, None] * N + tl.arange(0, N)
    kind: tl.constexpr = out.dtype.element_ty
    tl.store(out + at, tl.dot(tl.load(a + at), tl.load(b + at), out_dtype=kind))


@pytest.mark.parametrize(
    "factors, sums",
    [
        (torch.int8, torch.int32),
        (torch.float8_e5m2, torch.float32),
        (torch.bfloat16, torch.float32),
        (torch.float32, torch.float32),
        (torch.float64, torch.float64),
    ],
)
def test_dot(factors, sums):
    a, b = torch.randint(-8, 9, (2, 32, 32), generator=torch.manual_seed(1))
    out = torch.zeros(32, 32, dtype=sums)
    product[(1,)](a.to(factors), b.to(factors), out, 32)
    assert torch.equal(out.long(), a @ b)


@triton.jit
def weighted_rows(x, w, out, stride):
    at = tl.arange(0, 32)
    tile = tl.load(x + at[:, None] * stride + at) * tl.load(w + at)
    tl.store(out + at, tl.sum(tile, 1))


def test_copies_of_a_sum_may_differ_where_they_meet_in_shared_memory():
    x, w = torch.randn(33, 33, generator=torch.manual_seed(1))[:, :32].split(32)
    out = torch.zeros(32, 1)
    with session(fuse=True) as s:
        weighted_rows[(1,)](x, w, out, 33)
    assert s.findings == []
    torch.testing.assert_close(out, x @ w.T)


@pytest.mark.parametrize(
    "shared, more, is_race",
    [
        ("global_smem", "", False),
        ("own", "", True),
        ("global_smem", "st.shared.b32 [global_smem], 99;", True),
        (
            "global_smem",
            "ld.shared.b32 r, [global_smem+4]; st.global.b32 [at], r;",
            True,
        ),
    ],
)
def test_only_tritons_copies_are_excused(tmp_path, shared, more, is_race):
    (tmp_path / "k.ptx").write_text(f"""
        .version 8.0 .target sm_80 .address_size 64
        .extern .shared .align 16 .b8 {shared}[];
        .entry k(.param .u64 x) {{
          .reg .b32 r; .reg .b64 at; .reg .pred p;
          ld.param.u64 at, [x]; mov.u32 r, %tid.x; mad.wide.u32 at, r, 4, at;
          setp.eq.u32 p, r, 0; @p st.shared.b32 [{shared}+4], r;
          st.shared.b32 [{shared}], r; {more}
        }}""")
    with session() as s:
        adjudge.cuda.load(tmp_path / "k.ptx").k[1, 64, 16](torch.ones(64))
    assert any("data race" in each for each in s.findings) == is_race


@triton.jit
def count_up(out, n):
    at = tl.arange(0, 32)
    tl.atomic_add(out + at, tl.full([32], 1, tl.bfloat16), mask=at < n)


def test_an_atomic_on_the_last_of_an_odd_number_of_bf16():
    out = torch.zeros(25, dtype=torch.bfloat16)
    count_up[(3,)](out, 25)
    assert out.tolist() == [3] * 25
    for n in (26, 27):
        with pytest.raises(launching.KernelFault, match="out-of-bounds.*'out'"):
            count_up[(3,)](out, n)


@triton.jit
def add_under_lock(lock, total, x, N: tl.constexpr, LOCKS: tl.constexpr):
    at = tl.arange(0, N)
    row = tl.load(x + tl.program_id(0) * N + at)
    row += tl.sum(row)
    if LOCKS:
        while tl.atomic_cas(lock, 0, 1) == 1:
            pass
    tl.store(total + at, tl.load(total + at) + row)
    tl.debug_barrier()
    tl.atomic_xchg(lock, 0)


@pytest.mark.parametrize("width", [16, 256])
def test_a_lock_orders_programs(width):
    """At 16 each element is held by several threads, of which one stores it."""
    x, lock = torch.ones(5, width), torch.zeros(1, dtype=torch.int32)
    total = torch.zeros(width)
    add_under_lock[(5,)](lock, total, x, width, True)
    assert total.tolist() == [5 + 5 * width] * width
    with pytest.raises(launching.KernelFault, match="data race.*'total'"):
        add_under_lock[(5,)](lock, total, x, width, False)


def test_a_cached_kernel_is_named_by_its_own_file(tmp_path):
    text = "import triton, triton.language as tl\n@triton.jit\ndef k(p): tl.store(p + 1, 1)"
    for name in ("first.py", "second.py"):
        (tmp_path / name).write_text(text)
        with pytest.raises(launching.KernelFault, match=f"^{name}:3: out-of-bounds"):
            runpy.run_path(str(tmp_path / name))["k"][(1,)](torch.zeros(1))


@triton.jit
def complain(x_ptr):
    x = tl.load(x_ptr)
    tl.device_print("seen", x)
    tl.device_assert(x > 0, "x must be positive")


def test_device_print_and_assert(capsys):
    with session() as s:
        complain[(1,)](torch.tensor([-7]), debug=True, num_warps=1)
    assert "seen: -7" in capsys.readouterr().out
    assert s.findings[0].startswith(place(complain, "device_assert"))
    assert "x must be positive" in s.findings[0]


def tuned_sum(hooked):
    configs = [
        triton.Config(
            {"BLOCK": block}, pre_hook=lambda args: hooked.append(args["BLOCK"])
        )
        for block in (16, 32, 64)
    ]
    too_wide = triton.Config({"BLOCK": 32}, num_warps=64)

    @triton.autotune(
        [*configs, too_wide],
        key=["n"],
        reset_to_zero=["out"],
        prune_configs_by={"early_config_prune": lambda every, _, **__: every[1:]},
    )
    @triton.heuristics({"EVEN": lambda args: args["n"] % args["BLOCK"] == 0})
    @triton.jit
    def total(out, n, BLOCK: tl.constexpr, EVEN: tl.constexpr):
        tl.atomic_add(out, BLOCK + EVEN)

    return total[(1,)]


def test_an_autotuner_takes_the_configuration_that_is_asked_for():
    hooked = []
    total = tuned_sum(hooked)
    for configuration, wanted in enumerate([33, 64, 33, 33]):
        out = torch.ones(1)
        with session(configuration=configuration) as s:
            total(out, 32)
            total(out, 32)
        assert out.item() == 2 * wanted and hooked[-1] == wanted // 2 * 2
        assert (s.configurations, s.launches, s.flushing_atomics) == (3, 2, True)
        (name,) = s.configuration_names
        assert name.startswith(f"total(BLOCK={hooked[-1]}, num_warps=4")
        assert ["out of resource: threads" in note for note in s.notes] == (
            [True] if configuration == 2 else []
        )
    total(out, 32)
    assert out.item() == 33


def test_no_gpu_could_take_a_cached_kernel():
    from triton.backends.compiler import GPUTarget
    from triton.compiler.compiler import make_backend

    with session():
        ours = make_backend(triton.runtime.driver.active.get_current_target())
        kernel = scale.warmup(
            torch.float32, torch.float32, 3, 2.0, BLOCK=128, grid=(1,)
        )
        kernel._init_handles()
    assert kernel.n_regs > 0 and kernel.asm["cubin"] == kernel.asm["ptx"].encode()
    real = make_backend(GPUTarget("cuda", 80, 32))
    assert real.hash() != ours.hash() and not isinstance(real, type(ours))


@pytest.mark.parametrize(
    "first, second", [("adjudge", "triton"), ("triton", "adjudge")]
)
def test_importing_adjudge_is_enough(first, second):
    script = f"""
import sys, {first}
assert "torch" not in sys.modules and {second!r} not in sys.modules
import {second}
assert triton.runtime.driver.active.get_current_target().backend == "cuda"
"""
    subprocess.run([sys.executable, "-c", script], check=True, env=os.environ)


def test_the_server_ends_with_its_client():
    """In the middle of a launch that would take minutes. It holds our pipe until it ends."""
    script = """
import os, threading, torch, launching_test as t
t.run_scale(torch.ones(1), torch.ones(1), n=1)
threading.Timer(0.3, os._exit, [0]).start()
t.scale[(1 << 24,)](torch.ones(1), torch.ones(1), 1, 2.0, BLOCK=128)
os._exit(1)
"""
    command = [sys.executable, "-c", script]
    folder = os.path.dirname(__file__)
    subprocess.run(command, check=True, capture_output=True, cwd=folder, timeout=60)


@triton.jit
def convert(x_ptr, out_ptr, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out_ptr + at, tl.load(x_ptr + at).to(out_ptr.dtype.element_ty))


@pytest.mark.parametrize("fp8", [torch.float8_e4m3fn, torch.float8_e5m2], ids=str)
def test_every_half_and_every_fp8_converts_as_in_pytorch(fp8):
    def converted(x, dtype):
        out = torch.zeros(len(x), dtype=dtype)
        with session(arch="sm_90") as s:
            convert[(len(x) // 256,)](x, out, BLOCK=256)
        assert not s.findings
        return out.float()

    exact = {"rtol": 0, "atol": 0, "equal_nan": True}
    halves = torch.arange(1 << 16).to(torch.int16).view(torch.float16)
    halves[halves.isnan()] = torch.nan  # One of them is the poison.
    most = torch.finfo(fp8).max
    for x in (halves, halves.float() * 1.0001):
        saturated = x.clamp(-most, most).to(fp8).float()
        torch.testing.assert_close(converted(x, fp8), saturated, **exact)
    every = torch.arange(256).to(torch.uint8).view(fp8)
    torch.testing.assert_close(converted(every, torch.float16), every.float(), **exact)
