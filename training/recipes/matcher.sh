#!/usr/bin/env bash
# Rebuilds the shipped matcher. Run it after scorers.sh, on the same photographs: it weighs the scorer's output.
# Usage, after `make install`: tools/run training/recipes/matcher.sh DATA DREAMBOOTH GROCERY
set -euo pipefail
data=${1:?give a data set of labelled photographs}
dreambooth=${2:?give a checkout of google/dreambooth}
grocery=${3:?give a checkout of marcusklasson/GroceryStoreDataset}
second-look train matcher "$data" "$dreambooth" "$grocery" --replace --out "$(dirname "$0")/../../owod_ros/learning/matcher"
