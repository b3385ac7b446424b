"""One adapter a family. Each defines OPS, and plan(case), which gives a Plan."""
