#!/usr/bin/env bash
# Runs the commands of "Getting it" in docs/library.md as they are printed, but in a scratch folder:
# once for the example that they name, and once for one without GoogleTest.
set -euo pipefail
cd "$(dirname "$0")/../.."
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

recipe=$(sed -n '/^## Getting it/,/^```/s/^    //p' docs/library.md)
recipe=${recipe//\~\//$work/}
recipe=${recipe// \/tmp\/own_op/ $work/own_op}
for example in own_op plain_main; do
  # The build that runs this test has been made, and others are using it.
  bash -e -c "$(sed "/^ci\/build$/d; s/own_op/$example/g" <<<"$recipe")" >"$work/log" 2>&1 ||
    { cat "$work/log" && false; }
  grep PASSED "$work/log"
done
