#!/usr/bin/env bash
# Rebuilds the shipped fusion, policy and calibration, in about 15 minutes on two cores. It resumes if stopped.
# Usage, after `make install`: tools/run training/recipes/orbit.sh VIEWS_FOLDER
set -euo pipefail
views=${1:?give a folder for the view cache}
weights="$(dirname "$0")/../../active_recognition_ros/recognition/weights/orbit"

second-look views --out "$views" --splits train,val --rooms 1
OMP_NUM_THREADS=1 second-look train policy "$views" --out "$weights" --seed 0
second-look eval policy "$views" --policy "$weights"
