"""The sending of e-mail through the user's own SMTP server."""

import smtplib
import ssl
from email.message import EmailMessage
from email.utils import formatdate, make_msgid
from urllib.parse import unquote, urlsplit

from gleanery.model.errors import ServiceError


def send(server: str, address: str, subject: str, text: str) -> None:
    """Send a plain-text message to `address`, and raise ServiceError if that fails.

    `server` is like smtp://user:password@host:587, or smtps://. A password is sent only over TLS.
    """
    parts = urlsplit(server)
    tls = ssl.create_default_context()
    message = EmailMessage()
    user, host = unquote(parts.username or ""), parts.hostname or ""
    fields = {"From": user if "@" in user else address, "To": address, "Subject": " ".join(subject.split())}
    for name, value in (fields | {"Date": formatdate(), "Message-ID": make_msgid(domain="gleanery")}).items():
        message[name] = value
    message.set_content(text, cte="quoted-printable")  # not every server takes eight bits
    try:
        with (
            smtplib.SMTP_SSL(host, parts.port or 465, "localhost", timeout=30, context=tls)
            if parts.scheme == "smtps"
            else smtplib.SMTP(host, parts.port or 25, "localhost", timeout=30)
        ) as smtp:
            smtp.ehlo()
            if parts.scheme == "smtp" and (user or smtp.has_extn("starttls")):
                smtp.starttls(context=tls)
            if user:
                smtp.login(user, unquote(parts.password or ""))
            smtp.send_message(message)
    except (OSError, ValueError) as error:
        raise ServiceError(f"the mail server {host} failed: {error}") from None
