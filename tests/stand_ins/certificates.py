"""A made-up certificate chain for 127.0.0.1, for `Service.use_tls`. Needs the `openssl` program."""

import ssl
import subprocess
from pathlib import Path

_AUTHORITY = ("basicConstraints=critical,CA:TRUE", "keyUsage=critical,keyCertSign")
_SERVER = ("basicConstraints=critical,CA:FALSE", "subjectAltName=IP:127.0.0.1")


class Certificates:
    """A root, an intermediate and a server certificate, written into `folder`."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.root = self._issue("root", None, _AUTHORITY)
        self._intermediate = self._issue("intermediate", "root", _AUTHORITY)
        self._server = self._issue("server", "intermediate", _SERVER)
        self.root_and_intermediate = self._join("bundle", self.root, self._intermediate)

    def server_context(self, *, with_intermediate: bool) -> ssl.SSLContext:
        """Without the intermediate, only a client that trusts `root_and_intermediate` can connect."""
        chain = self._join("chain", self._server, self._intermediate) if with_intermediate else self._server
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(chain, self._folder / "server.key")
        return context

    def _issue(self, name: str, issuer: str | None, extensions: tuple[str, ...]) -> Path:
        command = (
            "openssl req -x509 -nodes -days 2 -newkey ec -pkeyopt ec_paramgen_curve:P-256"
            f" -subj /CN=sandbox-{name} -keyout {name}.key -out {name}.pem"
        )
        command += f" -CA {issuer}.pem -CAkey {issuer}.key" if issuer else ""
        command += "".join(f" -addext {extension}" for extension in extensions)
        subprocess.run(command.split(), cwd=self._folder, check=True, capture_output=True)
        return self._folder / f"{name}.pem"

    def _join(self, name: str, *parts: Path) -> Path:
        path = self._folder / f"{name}.pem"
        path.write_bytes(b"".join(part.read_bytes() for part in parts))
        return path
