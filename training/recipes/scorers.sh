#!/usr/bin/env bash
# Rebuilds the three shipped scorers. docs/benchmarks.md says which COCO photographs they were fitted on.
# Usage, after `make install`: tools/run training/recipes/scorers.sh DATA
set -euo pipefail
data=${1:?give a data set of labelled photographs}
out="$(dirname "$0")/../../owod_ros/detection/scorers"
second-look train scorer "$data" --replace --out "$out/default"
second-look train scorer "$data" --replace --out "$out/any_backbone" --without backbone
second-look train scorer "$data" --replace --out "$out/no_attributes" --without attributes
