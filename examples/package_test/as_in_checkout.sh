#!/usr/bin/env bash
# A compiler launcher. It compiles a fetched adjudge from its folder build/, as a checkout does, so
# that ccache already has every object.
set -euo pipefail
source=$PWD/adjudge
[[ ${*: -1} == "$source"/* ]] || exec "$@"
cd "$source/build"
CCACHE_BASEDIR=$source exec "${@#adjudge/build/}"
