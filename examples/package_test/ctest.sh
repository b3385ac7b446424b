#!/usr/bin/env bash
# Runs the commands of "With CTest" in docs/run.md on examples/ctest: ctest.sh BIN NVCC CXX
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
export PATH=$1:$PATH CUDACXX=$2 CXX=$3 CUDAHOSTCXX=$3 CMAKE_GENERATOR=Ninja
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp -r "$root/examples/ctest/." "$work"
cd "$work"

sed -n '/^## With CTest/,/^```$/p' "$root/docs/run.md" | sed '1,/^```sh$/d;$d' >commands
if bash -e commands >log 2>&1; then echo "the race went unnoticed" && exit 1; fi
cat log
grep -q ' with_barrier \.* *Passed' log
grep -q 'FAIL run/sum/race/sum.cu:7,sum.cu:11' log
grep -q '1 tests failed out of 2' log
[[ $(cat reports/sum-*/kernels.lcov | grep -c '^DA:12,1$') == 2 ]]
