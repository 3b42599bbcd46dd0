#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#SBATCH --job-name=train
#SBATCH --nodes=1
#SBATCH --gpus=1
#SBATCH --time=12:00:00
# The data set stays pinned on this node until the training ends, however it ends.
exec gcache_warm --pin "$HOME/data/imagenet" --run python3 train.py
