#!/usr/bin/env bash
# Rebuilds and scores the policy for wrist cameras and turntables. It resumes if stopped.
# Usage, after `make install`: tools/run training/recipes/grid.sh WORK_FOLDER DATA
set -euo pipefail
work=${1:?give a folder for the view cache and the plots}
data=${2:?give the labelled photographs that scorers.sh takes}
weights="$(dirname "$0")/../../active_recognition_ros/recognition/weights/grid"

second-look views --out "$work/furniture" --layout upright --splits train,val
second-look train policy "$work/furniture" --out "$work/fusion" --design cues --iterations 200
second-look views --out "$work/views" --layout upright --objects household
second-look train policy "$work/views" --out "$weights" --base all --fusion "$work/fusion"
python -P -m second_look_training.policy.shipped_calibration "$weights" "$work/furniture" "$data"
second-look eval policy "$work/views" --policy "$weights" --plots "$work"
