on: push
jobs:
  large:
    runs-on: [self-hosted, windows]
    resources: {gpus: 1, gpu-memory: 40G, cpus: 1, memory: 2G}
    steps:
      - shell: node {0}
        run: console.log(`has ${process.env.CUDA_VISIBLE_DEVICES}`)
