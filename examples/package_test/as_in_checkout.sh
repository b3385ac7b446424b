#!/usr/bin/env bash
# A compiler launcher. It compiles a fetched adjudge from a folder build/ inside it, as a checkout
# does, so that ccache already has every object.
set -euo pipefail
source=$PWD/_deps/adjudge-src
[[ ${*: -1} == "$source"/* ]] || exec "$@"

(
  flock 9
  [[ -d $source/build ]] || { mkdir "$source/build" && cp -r _deps/adjudge-build/generated "$source/build"; }
) 9>_deps/lock
arguments=()
for argument in "$@"; do
  [[ $argument == _deps/* ]] && argument=$PWD/$argument
  arguments+=("${argument/"$PWD/_deps/adjudge-build/generated"/"$source/build/generated"}")
done
cd "$source/build"
CCACHE_BASEDIR=$source exec "${arguments[@]}"
