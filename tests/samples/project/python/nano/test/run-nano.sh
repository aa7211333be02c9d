#!/usr/bin/env bash
# Stands for each of BigDL's test scripts. It fails unless the step has the environment that it made.
set -euo pipefail
[[ $CONDA_PREFIX == "$CONDA"/envs/* && -n $LD_PRELOAD ]]
python -c '
import os, platform, sys
import bigdl_nano, pytest
assert platform.python_version() == "3.8.16" and sys.prefix == os.environ["CONDA_PREFIX"]
'
echo "stand-in tests passed"
