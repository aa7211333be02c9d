# A tour of matrices that needs nothing but bash:  ciorch run workflows/matrix.yml
name: Matrix example
on: [push, workflow_dispatch]

jobs:
  discover:
    runs-on: self-hosted
    outputs:
      sizes: ${{ steps.list.outputs.sizes }}
    steps:
      - id: list
        name: Choose the problem sizes
        run: echo 'sizes=[10, 1000]' >> "$GITHUB_OUTPUT"

  sum:
    needs: discover
    runs-on: self-hosted
    strategy:
      matrix:
        method: [loop, formula, awk]
        size: ${{ fromJSON(needs.discover.outputs.sizes) }}
        exclude:
          - {method: loop, size: 1000}
        include:
          - {method: formula, size: 1000000}
    env:
      METHOD: ${{ matrix.method }}
      SIZE: ${{ matrix.size }}
    steps:
      - name: Add the numbers up to ${{ matrix.size }}
        run: |
          case $METHOD in
            loop) total=0; for ((i = 1; i <= SIZE; i++)); do ((total += i)); done ;;
            formula) total=$((SIZE * (SIZE + 1) / 2)) ;;
            awk) total=$(seq "$SIZE" | awk '{ total += $1 } END { print total }') ;;
          esac
          echo "$METHOD $SIZE $total" | tee "$METHOD-$SIZE.txt"
      - uses: actions/upload-artifact@v4
        with:
          name: sum-${{ matrix.method }}-${{ matrix.size }}
          path: '*.txt'

  compare:
    needs: sum
    runs-on: self-hosted
    steps:
      - uses: actions/download-artifact@v4
        with: {pattern: sum-*, merge-multiple: true}
      - name: Check that the methods agree
        run: |
          sort -k2n ./*.txt
          test -z "$(cut -d' ' -f2,3 ./*.txt | sort -u | cut -d' ' -f1 | uniq -d)"
