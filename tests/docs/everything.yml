# A run whose JSON has one of everything, for check-docs.
on: push
jobs:
  test:
    runs-on: linux
    retry: 1
    strategy:
      fail-fast: false
      sample: pairwise
      matrix: {a: [0, 1], b: [0, 1], c: [0, 1]}
    reports: {html: page.html}
    steps:
      - run: echo '::warning::look' | tee page.html
      - uses: actions/upload-artifact@v4
        with: {name: 'page-${{ strategy.job-index }}', path: page.html}
      - run: exit ${{ matrix.a }}
