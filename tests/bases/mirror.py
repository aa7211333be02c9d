"""A mirror on loopback that offers this machine's Debian as Ubuntu 24.04, and one wheel for pip."""

import hashlib
import http.server
import io
import lzma
import subprocess
import threading
import urllib.request
import zipfile
from pathlib import Path

RENAMING = """Package: test-release
Version: 1
Architecture: all
Essential: yes
Pre-Depends: base-files, sed
Maintainer: test
Description: makes the system call itself Ubuntu
"""


def _output(*argv: str | Path) -> str:
    return subprocess.run(argv, check=True, capture_output=True, text=True).stdout.strip()


def _wheel() -> bytes:
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as wheel:
        wheel.writestr("greeting.py", "def main():\n    print('hi')\n")
        about = {
            "METADATA": "Metadata-Version: 2.1\nName: greeting\nVersion: 1.0\n",
            "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
            "entry_points.txt": "[console_scripts]\ngreet = greeting:main\n",
        }
        names = ["greeting.py", *(f"greeting-1.0.dist-info/{name}" for name in [*about, "RECORD"])]
        about["RECORD"] = "".join(f"{name},,\n" for name in names)
        for name, text in about.items():
            wheel.writestr(f"greeting-1.0.dist-info/{name}", text)
    return content.getvalue()


class Mirror:
    """It signs the lists with a key of its own, and sends requests for Debian's packages on to the machine's mirror."""

    def __init__(self, folder: Path) -> None:
        self.keyring = folder / "keyring.gpg"
        self.requests: list[str] = []
        self._folder = folder
        suite = _output("sh", "-c", ". /etc/os-release; echo $VERSION_CODENAME")
        targets = ["apt-get", "indextargets", "--no-release-info", "--format", "$(REPO_URI)", f"Release: {suite}"]
        self._debian = _output(*targets).split()[0]
        self._files = {
            "/simple/greeting/": b'<a href="/greeting-1.0-py3-none-any.whl">greeting-1.0-py3-none-any.whl</a>',
            "/greeting-1.0-py3-none-any.whl": _wheel(),
        }
        self._add_lists(suite)
        self.url = self._serve()

    def _renaming_package(self) -> str:
        control = self._folder / "package" / "DEBIAN"
        control.mkdir(parents=True)
        (control / "control").write_text(RENAMING)
        edit = "-e s/^ID=.*/ID=ubuntu/ -e s/^VERSION_ID=.*/VERSION_ID=24.04/"
        (control / "postinst").write_text(f"#!/bin/sh\nsed -i {edit} /usr/lib/os-release\n")
        for path in (control, control / "postinst"):
            path.chmod(0o755)
        _output("dpkg-deb", "--build", control.parent, self._folder / "release.deb")
        package = self._files["/ubuntu/release.deb"] = (self._folder / "release.deb").read_bytes()
        digest = hashlib.sha256(package).hexdigest()
        return f"{RENAMING}Filename: release.deb\nSize: {len(package)}\nSHA256: {digest}\n\n"

    def _add_lists(self, suite: str) -> None:
        architecture = _output("dpkg", "--print-architecture")
        name = f"main/binary-{architecture}/Packages"
        with urllib.request.urlopen(f"{self._debian}dists/{suite}/{name}.xz") as answer:
            packages = self._renaming_package().encode() + lzma.decompress(answer.read())
        release = self._folder / "Release"
        release.write_text(
            f"Suite: noble\nCodename: noble\nDate: Mon, 01 Jan 2024 00:00:00 UTC\nArchitectures: {architecture}\n"
            f"Components: main\nSHA256:\n {hashlib.sha256(packages).hexdigest()} {len(packages)} {name}\n"
        )
        keys = self._folder / "gnupg"
        keys.mkdir(mode=0o700)
        gpg: list[str | Path] = ["gpg", "--homedir", keys, "--batch", "--passphrase", ""]
        _output(*gpg, "--quick-generate-key", "test", "ed25519", "sign", "never")
        _output(*gpg, "--output", self.keyring, "--export")
        self._files["/ubuntu/dists/noble/InRelease"] = _output(*gpg, "--output", "-", "--clearsign", release).encode()
        self._files[f"/ubuntu/dists/noble/{name}"] = packages
        _output("gpgconf", "--homedir", keys, "--kill", "all")

    def _serve(self) -> str:
        mirror = self

        class Handler(http.server.BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"
            disable_nagle_algorithm = True

            def do_GET(self) -> None:
                mirror.requests.append(self.path)
                body = mirror._files.get(self.path, b"")
                is_debians = self.path.startswith("/ubuntu/pool/")
                self.send_response(302 if is_debians else 200 if body else 404)
                if is_debians:
                    self.send_header("Location", mirror._debian + self.path.removeprefix("/ubuntu/"))
                self.send_header("Content-Type", "text/html")
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                self.wfile.write(body)

            def log_message(self, format: str, *args: object) -> None:
                pass

        server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        return f"http://127.0.0.1:{server.server_port}"
