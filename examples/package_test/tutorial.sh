#!/usr/bin/env bash
# tutorial.sh BIN: runs the commands of docs/tutorial.md in a scratch folder, and holds each to the
# exit status that its comment gives.
set -euo pipefail
page=$(realpath "$(dirname "$0")/../../docs/tutorial.md")
export PATH=$1:$PATH
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

# shellcheck disable=SC2016 # The backticks are Markdown's, and the script expands its own variables.
script=$(sed -n '/^```sh$/,/^```$/{/^```/!p}' "$page" |
  sed -E 's/^(.*[^ ]) +# exit status ([0-9])$/status=0; \1 || status=$?; test $status = \2/')
grep -q 'status = 1' <<<"$script"
bash -ex -c "$script"
