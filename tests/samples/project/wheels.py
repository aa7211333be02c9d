"""Makes stand-in wheels. It is also the build back end of this project, so that pip needs nothing to build it."""

import sys
import zipfile
from pathlib import Path

# Sourced. As BigDL's own does, it ties a variable to the active conda environment.
NANO_INIT = """\
mkdir -p "$CONDA_PREFIX"/etc/conda/{activate,deactivate}.d
echo 'export LD_PRELOAD=libm.so.6' > "$CONDA_PREFIX/etc/conda/activate.d/nano.sh"
echo 'unset LD_PRELOAD' > "$CONDA_PREFIX/etc/conda/deactivate.d/nano.sh"
export LD_PRELOAD=libm.so.6
"""

PADDLE = """\
import pathlib, types
version = types.SimpleNamespace(commit="{commit}")
def _run_check():
    cache = pathlib.Path.home() / ".cache/paddle"
    cache.mkdir(parents=True, exist_ok=True)
    (cache / "weights").write_text("0")
utils = types.SimpleNamespace(run_check=_run_check)
"""

EMPTY = {
    "ConfigSpace": ["0.6.1"],
    "diffusers": ["0.11.1"],
    "google_api_core": ["2.8.2"],
    "neural_compressor": ["1.13.1", "2.0", "2.1"],
    "numpy": ["1.23.4"],
    "oneccl_bind_pt": ["1.10", "1.11", "1.12.100", "1.13", "2.0"],
    "optuna": ["3.1.1"],
    "prometheus_client": ["0.13.0"],
    "pytest": ["7.0"],
    "ray": ["1.11.0"],
    "setuptools": ["58.0.4"],
    "six": ["1.16"],
    "wheel": ["0.41.0"],
}


def write_wheel(folder, name, version, module="", scripts=None):
    info = f"{name}-{version}.dist-info"
    files = {
        f"{name}/__init__.py": module,
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n",
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    }
    files.update({f"{name}-{version}.data/{key}": text for key, text in (scripts or {}).items()})
    files[f"{info}/RECORD"] = "".join(f"{path},,\n" for path in [*files, f"{info}/RECORD"])
    wheel = Path(folder) / f"{name}-{version}-py3-none-any.whl"
    with zipfile.ZipFile(wheel, "w") as archive:
        for path, text in files.items():
            archive.writestr(path, text)
    return wheel.name


def build_wheel(wheel_directory, config_settings=None, metadata_directory=None):
    return write_wheel(wheel_directory, "sot", "1")


if __name__ == "__main__":
    target, commit = sys.argv[1:]
    for package, versions in EMPTY.items():
        for each in versions:
            write_wheel(target, package, each)
    write_wheel(target, "bigdl_nano", "1", scripts={"scripts/bigdl-nano-init": NANO_INIT})
    write_wheel(target, "paddlepaddle", "0.0.0", scripts={"purelib/paddle.py": PADDLE.format(commit=commit)})
