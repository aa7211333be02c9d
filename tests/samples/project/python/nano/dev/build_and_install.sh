#!/usr/bin/env bash
set -euo pipefail
pip install --quiet bigdl-nano
