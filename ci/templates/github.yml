# The gate as a GitHub Actions workflow. Copy it to .github/workflows/ in a checkout of adjudge.
# The GPU lane runs only if the repository variable ADJUDGE_GPU_RUNNER names a runner's label.
name: adjudge

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

jobs:
  cpu:
    runs-on: ubuntu-24.04
    timeout-minutes: 40
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - uses: actions/cache@v4
        with:
          path: |
            ~/.cache/adjudge/ccache
            ~/.cache/adjudge/ptx
          key: adjudge-${{ matrix.shard }}-${{ github.sha }}
          restore-keys: adjudge-${{ matrix.shard }}-
      - name: Run one shard
        env:
          SHARD: ${{ matrix.shard }}
          SHARDS: ${{ strategy.job-total }}
        # Findings (1) are for the merge to weigh against the baseline. Any other failure stops here.
        run: ci/check --device emulator --shard "$SHARD/$SHARDS" --out "shards/$SHARD" || [ $? -eq 1 ]
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: shard-${{ matrix.shard }}
          path: shards

  gate:
    needs: cpu
    # A skipped job counts as a success, so this one runs even if a shard broke, and fails for it.
    if: always()
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - uses: actions/cache/restore@v4
        with:
          path: |
            ~/.cache/adjudge/ccache
            ~/.cache/adjudge/ptx
          key: adjudge-1-${{ github.sha }}
          restore-keys: adjudge-1-
      - uses: actions/download-artifact@v4
        with:
          pattern: shard-*
          path: shards
          merge-multiple: true
      - run: ci/build adjudge
      - run: build/bin/adjudge report shards/* --baseline ci/baseline.json --waivers ci/waivers.json --out out
      - name: Show the summary
        if: always() && hashFiles('out/summary.md') != ''
        run: cat out/summary.md >> "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: report
          path: out

  gpu:
    # Code from a fork must not reach a self-hosted runner.
    if: vars.ADJUDGE_GPU_RUNNER != '' && !github.event.pull_request.head.repo.fork
    runs-on: ${{ vars.ADJUDGE_GPU_RUNNER }}
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - run: ci/check --device gpu --waivers ci/waivers.json --out out
      - run: build/bin/adjudge calibrate --out out/calibration
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: gpu-report
          path: out
