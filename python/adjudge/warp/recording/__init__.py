"""Records what a script does with Warp, as files that the adjudge program judges. See docs/tapes.md.

`hooks` turns Warp's calls into events. The `recorder` keeps a `timeline` for each tape, and a few
launches of each kernel. `source` and `views` describe a kernel and its arguments.
"""
