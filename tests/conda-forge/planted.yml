# A pytest matrix with failures planted in it. check-attribution runs it.
on: push
jobs:
  test:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        python: ['3.11', '3.12']
        numpy: ['1.26', '2']
        dtype: [float32, float64]
    conda:
      packages: ['python=${{ matrix.python }}', 'numpy=${{ matrix.numpy }}', pytest]
    reports:
      junit: results.xml
    steps:
      - uses: actions/checkout@v4
      - run: pytest --quiet --junitxml results.xml test_planted.py
        env: {DTYPE: '${{ matrix.dtype }}'}
