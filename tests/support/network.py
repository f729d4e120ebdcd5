"""A company's network, on loopback: its proxy, its certificate authority, and its database pooler."""

import os
import re
import shutil
import socket
import subprocess
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from support import eventually, missing
from support.sites import Nginx


def find_free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


class _Daemon:
    def start(self, name, *arguments, **options):
        program = shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin") or missing(name)
        self.process = subprocess.Popen([program, *arguments], **options)
        eventually(self._is_listening)

    def _is_listening(self):
        assert self.process.poll() is None
        with suppress(ConnectionRefusedError), socket.create_connection(("127.0.0.1", self.port)):
            return True

    def __enter__(self):
        return self

    def __exit__(self, *failure):
        self.process.kill()
        self.process.wait()


class Tinyproxy(_Daemon):
    """Wants a password, and refuses every host but those that it is given."""

    def __init__(self, folder, hosts=("127.0.0.1", "localhost")):
        self.port = find_free_port()
        self.url = f"http://ada:hush@127.0.0.1:{self.port}"
        self._log = folder / f"proxy-{self.port}.log"
        (allowed := self._log.with_suffix(".hosts")).write_text("".join(f"^{host}$\n" for host in hosts))
        (settings := self._log.with_suffix(".conf")).write_text(
            f'Listen 127.0.0.1\nPort {self.port}\nBasicAuth ada hush\nLogFile "{self._log}"\nLogLevel Connect\n'
            f'Filter "{allowed}"\nFilterDefaultDeny Yes\n'
        )
        self.start("tinyproxy", "-d", "-c", settings, stderr=subprocess.DEVNULL)

    @property
    def requests(self):
        """Such as `CONNECT 127.0.0.1:443`."""
        return re.findall(r"Request \(file descriptor \d+\): (\S+ \S+)", self._log.read_text())


class PgBouncer(_Daemon):
    def __init__(self, postgres, mode):
        self.port = find_free_port()
        database = re.search(r"/(\w+)\?", postgres.new_database())[1]
        self.url = f"postgresql://formside@127.0.0.1:{self.port}/{database}"
        self._log = postgres.folder / f"pgbouncer-{self.port}.log"
        (settings := self._log.with_suffix(".ini")).write_text(
            f"[databases]\n{database} = host={postgres.folder} user=formside\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {self.port}\nunix_socket_dir =\nauth_type = any\n"
            f"pool_mode = {mode}\nserver_round_robin = 1\nlogfile = {self._log}\n"
        )
        self.start("pgbouncer", "-q", settings, user=postgres.user)


class Authority:
    """A private certificate authority. `file` is its own certificate."""

    def __init__(self, folder):
        self._folder, self._key = folder, ec.generate_private_key(ec.SECP256R1())
        self.file = folder / "authority.pem"
        may_sign = x509.KeyUsage(*[False] * 5, True, *[False] * 3)
        identifier = x509.SubjectKeyIdentifier.from_public_key(self._key.public_key())
        self.file.write_bytes(
            self._sign("Authority", self._key, 1, x509.BasicConstraints(True, None), may_sign, identifier)
        )

    def put_before(self, upstream, *, address="127.0.0.1", days=1):
        """Serve a plain HTTP server over TLS, with a certificate for `address` that ends in `days`."""
        (folder := self._folder / f"front-{find_free_port()}").mkdir()
        key, names = ec.generate_private_key(ec.SECP256R1()), [x509.IPAddress(ip_address(address))]
        issuer = x509.AuthorityKeyIdentifier.from_issuer_public_key(self._key.public_key())
        (pem := folder / "site.pem").write_bytes(
            self._sign("Site", key, days, x509.SubjectAlternativeName(names), issuer)
            + key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
        )
        site = f"""server {{
            listen LISTEN ssl; ssl_certificate {pem}; ssl_certificate_key {pem};
            location / {{ proxy_pass {upstream}; proxy_buffering off; }}
        }}"""
        front = Nginx(folder, upstream, site=site)
        front.url = f"https://127.0.0.1:{front.port}"
        return front

    def _sign(self, name, key, days, *extensions):
        builder = x509.CertificateBuilder(
            issuer_name=x509.Name.from_rfc4514_string("CN=Authority"),
            subject_name=x509.Name.from_rfc4514_string(f"CN={name}"),
            public_key=key.public_key(),
            serial_number=x509.random_serial_number(),
        )
        now = datetime.now(UTC)
        builder = builder.not_valid_before(now - timedelta(days=9)).not_valid_after(now + timedelta(days=days))
        for each in extensions:
            builder = builder.add_extension(each, critical=isinstance(each, x509.BasicConstraints))
        return builder.sign(self._key, hashes.SHA256()).public_bytes(Encoding.PEM)
