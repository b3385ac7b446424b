#!/usr/bin/env bash
# Builds and runs own_kernel and own_op outside the checkout, with the tools of one of its builds.
#
#   run.sh installed BUILD   against a copy that was installed and then moved
#   run.sh fetched BUILD     through FetchContent, from a git repository of the working tree
set -euo pipefail
way=$1
build=$2
here=$(cd "$(dirname "$0")" && pwd)
root=$(cd "$here/../.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

setting() { sed -n "s/^$1:[A-Z]*=//p" "$build/CMakeCache.txt"; }
cmake=$(setting CMAKE_COMMAND)
options=(-G "$(setting CMAKE_GENERATOR)" --no-warn-unused-cli)
for name in CMAKE_MAKE_PROGRAM CMAKE_CXX_COMPILER CMAKE_CXX_COMPILER_LAUNCHER CMAKE_PREFIX_PATH \
  CMAKE_COMPILE_WARNING_AS_ERROR CUDAToolkit_ROOT CUDAToolkit_NVCC_EXECUTABLE \
  PNanoVDB_INCLUDE_DIR ADJUDGE_CPU ADJUDGE_UNITY; do
  [[ -z $(setting "$name") ]] || options+=("-D$name=$(setting "$name")")
done

if [[ $way == installed ]]; then
  "$cmake" --install "$build" --prefix "$work/first" >/dev/null
  mv "$work/first" "$work/moved here"
  options+=("-Dadjudge_ROOT=$work/moved here" -DFETCHCONTENT_FULLY_DISCONNECTED=ON)
  "$work/moved here/bin/adjudge" check tile.sum/f32/boundary --device emulator --out "$work/out" | tail -n 1
else
  mkdir "$work/repository"
  tar -C "$root" -c --exclude=./.git --exclude='./build*' --exclude=./out --exclude='.*cache' . |
    tar -C "$work/repository" -x
  git -C "$work/repository" init --quiet --initial-branch main
  git -C "$work/repository" add --all
  git -C "$work/repository" -c user.name=test -c user.email=test -c commit.gpgsign=false \
    commit --quiet --message "The working tree"
  options+=("-DADJUDGE_URL=file://$work/repository" -DFETCHCONTENT_TRY_FIND_PACKAGE_MODE=NEVER)
  launcher=$(setting CMAKE_CXX_COMPILER_LAUNCHER)
  if [[ $launcher == */ccache ]]; then
    options+=("-DCMAKE_CXX_COMPILER_LAUNCHER=$here/as_in_checkout.sh;$launcher"
      "-DCMAKE_PROJECT_TOP_LEVEL_INCLUDES=$here/as_in_checkout.cmake")
  fi
fi

# example NAME OPTION...
example() {
  local project=$work/$1
  cp -r "$root/examples/$1" "$project"
  (($(cat "$project"/* | wc -l) < 60))
  "$cmake" -S "$project" -B "$project/build" "${options[@]}" "${@:2}" >/dev/null
  "$cmake" --build "$project/build" --parallel "${ADJUDGE_BUILD_JOBS:-$(nproc)}" >"$work/log" ||
    { cat "$work/log" && false; }
  # Of adjudge's programs, a subproject builds only the helper that the library runs.
  if grep 'Linking CXX executable' "$work/log" | grep -v "adjudge-nvrtc\|$1"; then false; fi
  (cd "$work" && "$project/build/$1")
}

example own_kernel -DCMAKE_BUILD_TYPE=Debug
example own_op "-DCMAKE_PROJECT_own_op_INCLUDE=$here/awkward_project.cmake"
