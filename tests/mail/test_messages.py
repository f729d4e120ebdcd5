import asyncio
import email
import email.policy
from contextlib import aclosing
from types import SimpleNamespace

import pytest

from formside import outbound
from formside.email_addresses import identify_mailbox, normalize_address
from formside.mail import smtp
from formside.mail.content import MailContent, link_to
from formside.markdown import Inserted
from formside.ops import doctor
from formside.problems import Problem
from formside.settings import Settings, SmtpSettings
from support.mail import MailServer, make_certificate


@pytest.mark.parametrize(
    "text",
    [
        "a@example.com, b@example.com",
        "a@example.com\r\nBcc: b@example.com",
        "Ann <a@example.com>",
        '"a@example.org"@example.com',
        "a%example.org@example.com",
        "=?utf-8?q?a=40example.org=2C?=@example.com",
        "a@[127.0.0.1]",
        "a@",
    ],
)
def test_only_one_plain_address_is_an_address(text):
    assert normalize_address(text) is None


def test_spellings_of_one_mailbox_are_counted_together():
    assert normalize_address(" Ann+x@Bücher.example ") == "Ann+x@xn--bcher-kva.example"
    assert identify_mailbox("A.nn+1@googlemail.com") == identify_mailbox("ann@Gmail.com")


def test_a_value_stays_text_wherever_markdown_puts_it():
    value = Inserted("**b** <i>x</i> [a](https://evil.example)\n\n# h | &amp;")
    body = [
        "*",
        value,
        "* `",
        value,
        "`\n\n[find](https://example.com/?q=",
        value,
        ") [go](",
        link_to("/a_b_"),
        ")\n\n",
    ]
    content = MailContent.write("s", [*body, link_to("/c"), " [x](", Inserted("https://evil.example"), ")"])
    content = content.at_site("https://here.example")
    assert content.text.count(value.text) == 2
    assert "go (https://here.example/a_b_)\n\nhttps://here.example/c x" in content.text
    assert '<a href="https://here.example/c">https://here.example/c</a>' in content.html
    assert 'href="https://example.com/?q=%2A%2Ab' in content.html
    assert not any(made in content.html for made in ("<strong", "<i>", "<h1", 'href="https://evil'))


@pytest.mark.parametrize("subject", ["=?utf-8?q?x=0D=0ABcc:_b@example.com?=", "Grüße " * 30 + "x", "a " * 90 + "b"])
def test_a_subject_arrives_as_it_was_written(subject):
    mail = SimpleNamespace(id="1", recipient="a@example.com", attachment=None)
    settings = SmtpSettings.parse("smtp://localhost", "forms@example.com")
    sent = smtp.build_message(settings, mail, MailContent.write(subject, ["Hello"]), None)
    message = email.message_from_bytes(sent, policy=email.policy.default)
    assert (message["Subject"], message["Bcc"], sent.isascii()) == (subject, None, True)


@pytest.mark.parametrize("scheme", ["smtp", "smtp+starttls", "smtps"])
def test_each_scheme_signs_in_and_only_a_refused_recipient_is_final(scheme, tmp_path):
    context, trusted = make_certificate(tmp_path)

    def send(password, recipient="a@example.com", certificate=trusted):
        settings = Settings.from_environment(server.settings(f"me%40x:{password}@") | {"SSL_CERT_FILE": certificate})
        try:
            asyncio.run(smtp.send(settings.smtp, outbound.load_ssl_context(settings.network), recipient, b"\r\nHi"))
        except smtp.SmtpFailure as failure:
            return failure

    with MailServer(scheme, context, password="p@ss/") as server:
        assert (send("p%40ss%2F"), len(server.taken)) == (None, 1)
        assert "password" in (wrong := send("wrong")).cause
        assert not wrong.is_final
        assert send("p%40ss%2F", "unknown@example.com").is_final
        if scheme != "smtp":
            assert "certificate" in send("p%40ss%2F", certificate="").cause
    assert "could not be reached" in send("p%40ss%2F").cause


def test_the_doctor_tries_the_mail_server_and_sends_nothing(tmp_path):
    async def diagnose(password, **changes):
        environment = server.settings(f"me:{password}@") | {"FORMSIDE_DATA": str(tmp_path)} | changes
        async with aclosing(doctor.diagnose(Settings.from_environment(environment))) as found:
            return await anext(found)

    with MailServer(password="secret") as server:
        good, wrong = asyncio.run(diagnose("secret")), asyncio.run(diagnose("other"))
        unlinked = asyncio.run(diagnose("secret", FORMSIDE_PUBLIC_URL=""))
    assert (good.is_ok, wrong.is_ok, unlinked.is_ok, server.taken) == (True, False, False, [])
    assert "sent unencrypted" in good.detail
    assert "secret" not in good.detail
    assert "password" in wrong.detail


@pytest.mark.parametrize(
    ("environment", "named"),
    [
        ({"FORMSIDE_SMTP_URL": "http://me:secret@localhost"}, "FORMSIDE_SMTP_URL must"),
        ({"FORMSIDE_SMTP_URL": "smtp://me:secret@localhost"}, "FORMSIDE_MAIL_FROM"),
        ({"FORMSIDE_PUBLIC_URL": "forms.example.com"}, "FORMSIDE_PUBLIC_URL"),
    ],
)
def test_a_wrong_setting_is_named_without_its_password(environment, named):
    with pytest.raises(Problem, match=named) as refusal:
        Settings.from_environment(environment)
    assert "secret" not in refusal.value.detail
