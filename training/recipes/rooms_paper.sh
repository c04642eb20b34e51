#!/usr/bin/env bash
# Compares our moves with the paper's in furnished rooms, with policies that are trained by PPO. It resumes if stopped.
# Usage, after `make install`: tools/run training/recipes/rooms_paper.sh WORK_FOLDER
set -euo pipefail
work=${1:?give a folder for the view cache, the policies and the plots}

second-look views --out "$work/views" --layout rooms --splits train --rooms 4
second-look views --out "$work/views" --layout rooms --splits val --rooms 1
second-look views --out "$work/views" --layout rooms --splits test --rooms 3
second-look train policy "$work/views" --out "$work/our_moves" --design cues
second-look train policy "$work/views" --out "$work/paper_moves" --paper-moves
second-look eval policy "$work/views" --policy "$work/our_moves" --compare "$work/paper_moves" --plots "$work"
