# A pipeline of the kind that takes hundreds of lines of Groovy, over the library in encoder/. See docs/jenkins.md.
#   ciorch run workflows/jenkins.yml --event schedule        the nightly, on the default branch: the baseline
#   ciorch run workflows/jenkins.yml --event pull_request    fewer cells, compared with it
name: encoder
on:
  pull_request:
  schedule: [cron: '0 2 * * *']

env:
  PYTHONPATH: workflows/encoder

jobs:
  build:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        eigen: &versions ['3.3.9', '3.4.0', '5.0.1']
        cxx: [g++, clang++]
      where: &unless-nightly-only github.event_name == 'schedule' || matrix.eigen != '3.4.0'
    # Built once for each version, and again only when that folder changes.
    container: &image
      build:
        context: workflows/encoder/image
        args:
          BASE: ${{ vars.BASE_IMAGE || 'mambaorg/micromamba' }}
          EIGEN: ${{ matrix.eigen }}
    reports:
      junit: unit.xml
    steps:
      - uses: actions/checkout@v4
      - name: Build
        run: ${{ matrix.cxx }} -std=c++17 -O1 -DNDEBUG -shared -fPIC -o libencoder.so workflows/encoder/encoder.cpp
      - name: Test
        run: python3 -m pytest --quiet --junitxml unit.xml workflows/encoder
      - uses: actions/upload-artifact@v4
        with:
          name: &library encoder-${{ matrix.eigen }}-${{ matrix.cxx }}
          path: libencoder.so

  accuracy:
    runs-on: ubuntu-latest
    needs: &own-build [{job: build, match: [eigen, cxx]}]
    strategy:
      fail-fast: false
      matrix:
        eigen: *versions
        cxx: [clang++]
        quantization: [false, true]
        bfloat16: [false, true]
        exclude: &unsupported [{quantization: true, bfloat16: true}]
      where: *unless-nightly-only
    container: *image
    env: &variant
      QUANTIZATION: ${{ matrix.quantization }}
      BFLOAT16: ${{ matrix.bfloat16 }}
    reports:
      tables:
        - name: accuracy
          path: accuracy.csv
          keys: [Model]
          metrics:
            Accuracy: {better: higher, tolerance: 1%}
    steps:
      - uses: actions/checkout@v4
      - &download
        uses: actions/download-artifact@v4
        with: {name: *library}
      - run: python3 -m measure accuracy > accuracy.csv

  benchmark:
    runs-on: ubuntu-latest
    needs: *own-build
    strategy:
      fail-fast: false
      matrix:
        eigen: ['5.0.1']
        cxx: [clang++]
        quantization: [false, true]
        bfloat16: [false, true]
        exclude: *unsupported
    container: *image
    resources: {cpus: 1, numa: true, exclusive: true}
    env: *variant
    reports:
      tables:
        - name: benchmark
          path: benchmark.csv
          keys: [Model, Batch Size]
          metrics:
            Throughput: {better: higher, tolerance: "${{ vars.SPEED_TOLERANCE || '10%' }}"}
    steps:
      - uses: actions/checkout@v4
      - *download
      - run: python3 -m measure speed > benchmark.csv
        env:
          ROUNDS: ${{ github.event_name == 'schedule' && 200 || 20 }}
