#!/usr/bin/env bash
# The gate as a Slurm job array, and a last job that merges the shards. Run it on a login node:
#
#   ci/templates/slurm.sh SHARDS OUT [CHECK ARGUMENTS...]
#   SBATCH_GPUS=1 ci/templates/slurm.sh 16 /scratch/soak --tier soak --device gpu
#
# OUT must be a new folder that every node can reach. The reports go to OUT/merged, and sbatch's own
# SBATCH_* variables choose the partition, account and time limit.
#
# build/ is tuned to this node's processor, which the others may lack. So the jobs run the portable
# archive, unpacked in OUT, unless ADJUDGE names a program that every node can run.
set -euo pipefail

if [[ ${1:-} == --one-shard ]]; then
  out=$2
  shift 2
  exec "$ADJUDGE" check "$@" --shard "$SLURM_ARRAY_TASK_ID/$SLURM_ARRAY_TASK_COUNT" \
    --jobs "$SLURM_CPUS_PER_TASK" --out "$out/shard-$SLURM_ARRAY_TASK_ID"
elif [[ ${1:-} == --merge ]]; then
  exec "$ADJUDGE" report "$2"/shard-*/ --out "$2/merged"
elif (($# < 2)); then
  echo "usage: $0 SHARDS OUT [CHECK ARGUMENTS...]" >&2
  exit 2
fi

script=$(realpath "$0")
shards=$1
# An old shard left in the folder could stand in for one that never ran.
mkdir "$2"
out=$(realpath "$2")
shift 2
if [[ -z ${ADJUDGE:-} ]]; then
  archive=$("$(dirname "$script")/../package")
  mkdir "$out/program"
  tar -xf "$archive" -C "$out/program" --strip-components=1
  ADJUDGE=$out/program/bin/adjudge
fi
ADJUDGE=$(realpath "$ADJUDGE")
export ADJUDGE

array=$(sbatch --parsable --job-name=adjudge --array="1-$shards" --cpus-per-task=4 --mem=4G \
  --output="$out/log-%a.txt" "$script" --one-shard "$out" "$@")
# afterany: the merge runs even if a shard died, and then names the missing one.
sbatch --job-name=adjudge-merge --dependency="afterany:${array%%;*}" --mem=4G \
  --output="$out/log-merge.txt" "$script" --merge "$out"
