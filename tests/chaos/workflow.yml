on: push
jobs:
  count:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix: {n: [1, 2, 3, 4, 5, 6, 7, 8, 9]}
    container: ${{ matrix.n == 9 && github.event.image || '' }}
    outputs:
      mark: ${{ steps.count.outputs.mark }}
    steps:
      - id: count
        shell: sh
        run: |
          mark=$(cat /proc/sys/kernel/random/uuid)
          shared=${{ github.event.shared }}
          if [ -d $shared ]; then echo "$mark" >> "$shared/$GITHUB_SHA-${{ matrix.n }}"; fi
          setsid sleep 4242 > /dev/null 2>&1 &
          for first in 1 501 1001; do
            seq $first $((first + 499)) | sed "s/^/line $mark /"
            sleep 0.${{ matrix.n }}
            while [ -e $shared/hold ]; do sleep 0.1; done
          done
          echo "mark=$mark" >> "$GITHUB_OUTPUT"
          echo "artifact ${{ matrix.n }} $mark" > mark-${{ matrix.n }}
          head -c $((${{ github.event.ballast }} / ${{ matrix.n }} / ${{ matrix.n }} / ${{ matrix.n }})) /dev/urandom > ballast-${{ matrix.n }}
      - uses: actions/upload-artifact@v4
        with:
          name: mark-${{ matrix.n }}
          path: '*-${{ matrix.n }}'
      - run: exit 1
        shell: sh
        if: matrix.n == 4
  gather:
    needs: count
    if: always()
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with: {path: marks, merge-multiple: true}
      - run: if [ -d marks ]; then grep -rh --include 'mark-*' . marks; fi
