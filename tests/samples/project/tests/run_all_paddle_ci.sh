#!/usr/bin/env bash
set -euo pipefail
grep -q "unittest.skip" Paddle/test/dygraph_to_static/test_loop.py
python -c '
import os, sys
import paddle, sot
assert sys.prefix == os.environ["pythonLocation"]
'
echo "stand-in tests passed"
