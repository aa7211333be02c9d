# Each system makes an artifact, and reads the other's.
on: workflow_dispatch
defaults: {run: {shell: 'node {0}'}}
jobs:
  make:
    strategy: {matrix: {os: [ubuntu-latest, windows-latest]}}
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v4
      - run: |
          require('fs').cpSync('actions', 'made/é漢', {recursive: true})
          require('fs').writeFileSync('made/é漢/system', process.platform)
      - uses: actions/upload-artifact@v4
        with: {name: '${{ matrix.os }}', path: made}
  read:
    needs: make
    strategy:
      matrix:
        include:
          - {os: ubuntu-latest, other: windows-latest}
          - {os: windows-latest, other: ubuntu-latest}
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/download-artifact@v4
        with: {name: '${{ matrix.other }}'}
      - run: |
          require('fs').statSync('é漢/script/action.yml')
          console.log(process.platform, 'has read from', require('fs').readFileSync('é漢/system', 'utf8'))
