#!/usr/bin/env bash
# Rebuilds and scores the policy for the paper's grid and encoder, beside the paper's own designs. It resumes if stopped.
# Usage, after `make install`: tools/run training/recipes/grid_clip.sh WORK_FOLDER
set -euo pipefail
work=${1:?give a folder for the view cache and the plots}
weights="$(dirname "$0")/../../active_recognition_ros/recognition/weights/grid_clip"

second-look views --out "$work/views"
second-look train policy "$work/views" --out "$weights"
for design in paper features; do
  second-look train policy "$work/views" --out "$work/$design" --design "$design" --iterations 250
done
second-look eval policy "$work/views" --policy "$weights" --compare "$work/paper" "$work/features" --plots "$work"
