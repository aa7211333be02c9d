# Python x NumPy, each cell in a conda environment that is built once:  ciorch run workflows/python.yml
name: python
on: [push, pull_request]

jobs:
  test:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        python: ['3.11', '3.12']
        numpy: ['1.26', '2']
    conda:
      packages: ['python=${{ matrix.python }}', 'numpy=${{ matrix.numpy }}', pytest]
    steps:
      - name: Write a test
        run: |
          cat > test_versions.py << 'END'
          import platform

          import numpy as np


          def test_the_cell_has_its_versions():
              assert platform.python_version().startswith("${{ matrix.python }}.")
              assert np.__version__.startswith("${{ matrix.numpy }}.")


          def test_a_system_is_solved():
              assert np.allclose(np.linalg.solve([[2, 1], [1, 3]], [3, 5]), [0.8, 1.4])
          END
      - run: pytest -q
