#!/usr/bin/env bash
# Rebuilds and scores the default policy, for a wheeled robot in rooms. It resumes if stopped.
# Usage, after `make install`: tools/run training/recipes/orbit.sh WORK_FOLDER DATA
set -euo pipefail
work=${1:?give a folder for the view cache}
data=${2:?give the labelled photographs that scorers.sh takes}
weights="$(dirname "$0")/../../active_recognition_ros/recognition/weights/orbit"

second-look views --out "$work/furniture" --layout rooms --splits train --rooms 4
second-look views --out "$work/furniture" --layout rooms --splits val --rooms 1
second-look train policy "$work/furniture" --out "$work/fusion" --design cues
second-look views --out "$work/views" --layout rooms --objects household
second-look train policy "$work/views" --out "$weights" --base all --fusion "$work/fusion"
python -P -m second_look_training.policy.shipped_calibration "$weights" "$work/views" "$data"
second-look eval policy "$work/views" --policy "$weights" --brief
