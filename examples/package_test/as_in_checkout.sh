#!/usr/bin/env bash
# A compiler launcher. It compiles a fetched adjudge from its folder build/, as a checkout does, so
# that ccache already has every object.
set -euo pipefail
source=$PWD/adjudge
[[ ${*: -1} == "$source"/* ]] || exec "$@"
cd "$source/build"
command=()
for word in "${@#adjudge/build/}"; do
  command+=("$word")
  # A checkout's united targets name their files from its root, which is on their path twice.
  if [[ $word == "-I$source" && ${*: -1} == *.cxx ]]; then command+=("$word"); fi
done
[[ $word != *.cxx ]] || sed -i "s|\"$source/|\"|" "$word"
CCACHE_BASEDIR=$source exec "${command[@]}"
