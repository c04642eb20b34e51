#!/usr/bin/env bash
# Rebuilds and scores the policy for wrist cameras and turntables. It resumes if stopped.
# Usage, after `make install`: tools/run training/recipes/grid.sh WORK_FOLDER
set -euo pipefail
work=${1:?give a folder for the view cache and the plots}
weights="$(dirname "$0")/../../active_recognition_ros/recognition/weights/grid"

second-look views --out "$work/views" --layout upright
second-look train policy "$work/views" --out "$weights" --iterations 200
second-look eval policy "$work/views" --policy "$weights" --plots "$work"
