# Packages of Ubuntu's that Debian lacks come from conda-forge.
on: push
jobs:
  packages:
    runs-on: ubuntu-22.04
    steps:
      - run: sudo apt install clang-11 libc++-11-dev libc++abi-11-dev
      - run: |
          sudo update-alternatives --install /usr/bin/clang++ clang++ /usr/bin/clang++-11 100
          printf '#include <iostream>\nint main() { std::cout << __clang_major__ << " " << _LIBCPP_VERSION / 1000; }' > main.cpp
          clang++ -stdlib=libc++ main.cpp
          test "$(./a.out)" = '11 11'
