# shellcheck shell=bash
# Sourced by the other scripts. Creates the pinned environment if it is missing, puts it on PATH,
# and defines `build`.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
cache=${ADJUDGE_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/adjudge}
ADJUDGE_ENV=$cache/env-$(sha256sum "$root/environment.yml" | cut -c1-12)

# Exit status 3 is "could not run": a broken set-up must not read as a finding.
give_up() {
  echo "adjudge: $*" >&2
  exit 3
}

# The wheel carries the licences of its libraries. Conda leaves those in its cache of downloads, which
# people clear, so they are copied from there at once.
keep_licences() {
  local record texts kept
  mkdir -p "$ADJUDGE_ENV/licences"
  for record in "$ADJUDGE_ENV"/conda-meta/*.json; do
    kept=$ADJUDGE_ENV/licences/$(basename "$record" .json)
    [[ ! -d $kept ]] || continue
    texts=$(sed -n 's/^ *"extracted_package_dir": "\(.*\)",*$/\1/p' "$record")/info/licenses
    [[ ! -d $texts ]] || cp -rT "$texts" "$kept"
  done
}

create_environment() {
  local tool
  tool=$(command -v micromamba || command -v mamba || command -v conda) ||
    tool=${MAMBA_EXE:-${CONDA_EXE:-}}
  [[ -x $tool ]] ||
    give_up "set-up needs micromamba, mamba or conda on PATH; install one of them and run this again"
  echo "adjudge: creating the build environment in $ADJUDGE_ENV (about 6 GiB, once)" >&2
  rm -rf "$ADJUDGE_ENV"
  local create=(env create)
  [[ $(basename "$tool") == micromamba ]] && create=(create)
  CONDA_ALWAYS_YES=true MAMBA_ALWAYS_YES=true \
    "$tool" "${create[@]}" --quiet --prefix "$ADJUDGE_ENV" --file "$root/environment.yml" >&2 ||
    give_up "$tool could not create the environment of $root/environment.yml"
  keep_licences
  touch "$ADJUDGE_ENV/.complete"
}

if [[ ! -e $ADJUDGE_ENV/.complete ]]; then
  mkdir -p "$cache" || give_up "cannot create $cache; set ADJUDGE_CACHE to a writable folder"
  (
    flock 9
    [[ -e $ADJUDGE_ENV/.complete ]] || create_environment
  ) 9>"$cache/env.lock" || exit 3
fi

export ADJUDGE_ENV
export PATH=$ADJUDGE_ENV/bin:$PATH
export CCACHE_DIR=${CCACHE_DIR:-$cache/ccache} CCACHE_BASEDIR=$root
# Flags and search paths meant for another toolchain would leak into this one.
unset CFLAGS CXXFLAGS CPPFLAGS LDFLAGS LIBRARY_PATH CPATH CUDA_HOME CUDA_PATH PYTHONPATH PYTHONHOME
jobs=${ADJUDGE_BUILD_JOBS:-$(nproc)}

# build [TARGET...]: configures $tree with $preset when needed, then builds. Build output goes to
# standard error.
preset=default
tree=$root/build
build() {
  if [[ ! -e $tree/build.ninja ]] ||
    ! grep -qF "CMAKE_PREFIX_PATH:PATH=$ADJUDGE_ENV" "$tree/CMakeCache.txt"; then
    cmake -S "$root" --preset "$preset" --fresh --no-warn-unused-cli >&2 ||
      give_up "CMake could not configure the build"
  fi
  cmake --build "$tree" --parallel "$jobs" --target "${@:-all}" >&2 ||
    give_up "the build failed"
}
