# Runs a CUDA project's own CTest suite under adjudge, on a runner with no GPU. Copy it to
# .github/workflows/ in that project, and set the repository variable ADJUDGE_WHEEL to what pip
# should install: the URL of a wheel from ci/package, or git+URL.
name: CUDA tests under adjudge

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

defaults:
  run:
    shell: bash -eo pipefail -l {0}

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
        with:
          environment-name: cuda
          create-args: >-
            cuda-version=13.0 cuda-nvcc cuda-cudart-dev libcublas-dev gxx=14 cmake ninja pip
      - name: Install adjudge
        env:
          WHEEL: ${{ vars.ADJUDGE_WHEEL }}
        run: pip install "$WHEEL"
      - name: Build
        run: |
          cmake -B build -G Ninja -DCMAKE_BUILD_TYPE=RelWithDebInfo -DCMAKE_CUDA_FLAGS=-lineinfo \
            -DCMAKE_CUDA_RUNTIME_LIBRARY=Shared -DCMAKE_CUDA_ARCHITECTURES=80 \
            "-DCMAKE_TEST_LAUNCHER=$(command -v adjudge);run;--suite;--out;$PWD/reports/%n-%p;--"
          cmake --build build
      - run: ctest --test-dir build --output-on-failure --no-tests=error
      - name: Show what did not pass
        if: failure()
        run: grep -L '^## adjudge. PASSED' reports/*/summary.md | head -n 10 | xargs -r cat >> "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: reports
          path: reports
