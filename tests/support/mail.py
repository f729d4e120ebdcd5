"""A real SMTP server on loopback, which keeps what it is given."""

import email
import email.policy
import socket
import ssl
from datetime import UTC, datetime, timedelta

from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from sqlalchemy import select

from formside.jobs.queue import jobs
from formside.mail.outbox import mails
from support import eventually

PUBLIC_URL = "https://forms.example.com"


class MailServer:
    """Refuses `unknown…@` for good, and `busy…@` the first time that it has the whole mail."""

    def __init__(self, scheme="smtp", tls=None, password=None):
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.scheme, self.taken, self.put_off = scheme, [], []
        options = {"smtps": {"ssl_context": tls}, "smtp+starttls": {"tls_context": tls, "require_starttls": True}}
        self._controller = Controller(
            self,
            "127.0.0.1",
            self.port,
            authenticator=lambda *given: AuthResult(success=given[-1].password.decode() == password, handled=False),
            auth_require_tls=False,
            **options.get(scheme, {}),
        )

    def __enter__(self):
        self._controller.start()
        return self

    def __exit__(self, *_error):
        self._controller.stop()

    def settings(self, credentials=""):
        return {
            "FORMSIDE_SMTP_URL": f"{self.scheme}://{credentials}localhost:{self.port}",
            "FORMSIDE_MAIL_FROM": "Förms <forms@example.com>",
            "FORMSIDE_PUBLIC_URL": PUBLIC_URL,
        }

    async def handle_RCPT(self, _server, _session, envelope, address, _options):  # noqa: N802  (aiosmtpd's name)
        if address.startswith("unknown"):
            return "550 No such mailbox"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, _server, _session, envelope):  # noqa: N802
        message = email.message_from_bytes(envelope.content, policy=email.policy.default)
        (message.recipient,) = envelope.rcpt_tos
        if message.recipient.startswith("busy") and not self.put_off:
            self.put_off.append(message)
            return "451 Try later"
        self.taken.append(message)
        return "250 OK"

    def to(self, address):
        return [each for each in self.taken if each.recipient == address]

    def wait_for(self, address, subject=""):
        return eventually(lambda: [each for each in self.to(address) if subject in each["Subject"]])[0]


def text_of(message, part="plain"):
    return message.get_body([part]).get_content().replace("\r\n", "\n")


def give_address(client, address):
    assert client.post("/account/email", data={"email": address}).status_code == 303
    return address


def list_mails(server, **wanted):
    """The outbox's rows, once every event has had its mails written and each has been tried."""
    due = select(jobs).where(jobs.c.kind.in_(["notifications.write", "mail.send"]), jobs.c.failures == 0)

    def read(query):
        with server.db.reading() as connection:
            return connection.execute(query).all()

    eventually(lambda: not read(due))
    return read(select(mails).filter_by(**wanted).order_by(mails.c.id))


def make_certificate(folder):
    """A server's context for `localhost`, and the file that makes a client trust it."""
    key, name = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string("CN=localhost")
    start = datetime.now(UTC) - timedelta(days=1)
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, start, start + timedelta(days=2))
    builder = builder.add_extension(x509.SubjectAlternativeName([x509.DNSName("localhost")]), critical=False)
    pem, file = serialization.Encoding.PEM, folder / "localhost.pem"
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    file.write_bytes(builder.sign(key, hashes.SHA256()).public_bytes(pem) + private)
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    context.load_cert_chain(file)
    return context, str(file)
