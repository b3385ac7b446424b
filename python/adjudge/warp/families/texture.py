"""The texture ops through wp.texture_sample."""

from __future__ import annotations

from adjudge import Profile
from adjudge.case import Case
from adjudge.channel import Declined
from adjudge.warp.plan import Launch, Plan, Texture, input_buffer, output_buffer

OPS = ["texture.sample", "texture.sample_lod"]

# wp.texture_sample refuses the name wp.float32.
_VECTORS = {1: "float", 2: "wp.vec2f", 3: "wp.vec3f", 4: "wp.vec4f"}


def _source(with_lod: bool) -> str:
    lod = "\n    lod: wp.array(dtype=float)," * with_lod
    return "".join(
        f"""

@wp.kernel
def sample_{dims}d_x{channels}(
    texture: wp.Texture{dims}D,
    coords: wp.array(dtype={_VECTORS[dims]}),{lod}
    out: wp.array(dtype={_VECTORS[channels]}),
):
    i = wp.tid()
    out[i] = wp.texture_sample(texture, coords[i], dtype={_VECTORS[channels]}{", lod=lod[i]" * with_lod})
"""
        for dims in (1, 2, 3)
        for channels in (1, 2, 4)
    )


# Warp divides by the size, multiplies by it again, takes a half off, and wraps in floating point.
SOFTWARE = Profile(coordinate_roundings=4, rescales_coordinates=True)
# The texture unit, as docs/texture.md describes it.
HARDWARE = Profile(
    flush_to_zero=True,
    coordinate_roundings=3,
    rescales_coordinates=True,
    weight_bits=8,
    filters_in_16_bits=True,
)


def plan(case: Case) -> Plan:
    texels = case.inputs["texels"]
    if texels.size == 0:
        raise Declined("Warp has no empty texture")
    dims, channels = texels.ndim - 1, texels.shape[-1]
    params = case.params
    texture = Texture(
        "texture",
        texels,
        params["filter"] == "linear",
        params["address"],
        params.get("normalized", True),
        params.get("levels", 1),
        params.get("mip_filter") == "linear",
    )
    grads = {"coords": input_buffer(case, "coords", _VECTORS[dims])}
    if with_lod := "lod" in case.inputs:
        grads["lod"] = input_buffer(case, "lod", "float")
    out = output_buffer(case, "out", _VECTORS[channels])
    repeats = not texture.normalized and {"wrap", "mirror"} & set(texture.address)
    return Plan(
        [
            Launch(
                _source(with_lod),
                f"sample_{dims}d_x{channels}",
                [len(out.data)],
                [texture, *grads.values(), out],
            )
        ],
        outputs={"out": out},
        grads=grads,
        declined_grads=[] if with_lod else ["texels"],
        profile=SOFTWARE,
        cuda_profile=HARDWARE,
        not_on_cpu="a CPU has no texture unit" if case.variant == "hardware" else "",
        not_on_cuda="Warp documents wrap and mirror on CUDA for normalized coordinates only"
        if repeats
        else "",
    )
