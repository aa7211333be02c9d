# One program under several compilers from conda-forge:  ciorch run workflows/compilers.yml
name: compilers
on: [push, pull_request]

jobs:
  build:
    runs-on: [ubuntu-latest, x64]
    strategy:
      fail-fast: false
      matrix:
        gcc: [12, 14]
        standard: [c++17, c++20]
    conda:
      packages: ['gxx_linux-64=${{ matrix.gcc }}']
    steps:
      - name: Build
        # The package's activation script has set CXX and CXXFLAGS.
        run: |
          cat > main.cpp << 'END'
          #include <iostream>
          int main() { std::cout << __GNUC__ << '\n'; }
          END
          $CXX $CXXFLAGS -std=${{ matrix.standard }} main.cpp -o main
      - name: Check the compiler's version
        run: test "$(./main)" = ${{ matrix.gcc }}
