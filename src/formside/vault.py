"""Encrypts stored secrets under the installation's secret key."""

import hmac
from base64 import urlsafe_b64encode

from cryptography.fernet import Fernet, InvalidToken


class Vault:
    def __init__(self, secret_key: str) -> None:
        def derive(purpose: bytes) -> bytes:
            return hmac.digest(secret_key.encode(), purpose, "sha256")

        self._fernet = Fernet(urlsafe_b64encode(derive(b"encryption")))
        self._hashing_key = derive(b"hashing")
        self.fingerprint = derive(b"fingerprint").hex()

    def encrypt(self, secret: str) -> str:
        return self._fernet.encrypt(secret.encode()).decode()

    def decrypt(self, sealed: str) -> str:
        return self._fernet.decrypt(sealed).decode()

    def hash(self, text: str) -> str:
        """Hash a text under the key, so that a database alone cannot be searched for it by trying every value."""
        return hmac.digest(self._hashing_key, text.encode(), "sha256").hex()

    def can_decrypt(self, sealed: str) -> bool:
        """Whether it was sealed under this key, and has not been changed."""
        try:
            self.decrypt(sealed)
        except InvalidToken:
            return False
        return True
