"""NVIDIA Warp as an implementation. docs/warp.md says how a family is added."""
