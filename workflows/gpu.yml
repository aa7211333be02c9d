# Two cells that have a GPU each, and one that sees none:  ciorch run workflows/gpu.yml
# With one GPU, the two take turns.
name: gpu
on: [push, pull_request]

jobs:
  train:
    runs-on: [self-hosted, linux]
    strategy:
      matrix:
        seed: [1, 2]
    resources: {gpus: 1, gpu-memory: 4G, cpus: 1}
    steps:
      - run: |
          echo "Seed ${{ matrix.seed }} has $CUDA_VISIBLE_DEVICES and $(nproc) CPU"
          test -n "$CUDA_VISIBLE_DEVICES"

  lint:
    runs-on: [self-hosted, linux]
    steps:
      - run: test -z "$CUDA_VISIBLE_DEVICES"
