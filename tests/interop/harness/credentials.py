"""Certificates, key stores and tokens, made with the tools that users make them with."""

import base64
import json
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from harness.process import LOOPBACK, output_of

STORE_PASSWORD = "store-secret"
SCRAM = "SCRAM-SHA-512"
SCRAM_MODULE = "org.apache.kafka.common.security.scram.ScramLoginModule required"
_PLAIN = "org.apache.kafka.common.security.plain.PlainLoginModule required"


class Authority:
    """A certificate authority that keeps its files in `folder`."""

    def __init__(self, folder: Path, name: str) -> None:
        self._folder = folder
        self._key, self.certificate = self._request(name)

    def issue(self, name: str, addresses: Sequence[str] = (LOOPBACK,)) -> Path:
        """A PEM file with a key and its certificate, which is good only for those IPs."""
        names = ",".join(f"IP:{address}" for address in addresses)
        key, certificate = self._request(
            name,
            *("-CA", self.certificate, "-CAkey", self._key),
            *("-addext", f"subjectAltName={names}", "-addext", "basicConstraints=CA:FALSE"),
        )
        both = self._folder / f"{name}.pem"
        both.write_text(key.read_text() + certificate.read_text())
        return both

    def java_truststore(self, kind: str) -> Path:
        store = self.certificate.with_suffix(f".{kind.lower()}")
        options = ["-noprompt", "-storetype", kind, "-storepass", STORE_PASSWORD]
        output_of(
            ["keytool", "-importcert", "-file", self.certificate, "-keystore", store, *options]
        )
        return store

    def _request(self, name: str, *options: str | Path) -> tuple[Path, Path]:
        key, certificate = self._folder / f"{name}.key", self._folder / f"{name}.crt"
        request = ["openssl", "req", "-x509", "-noenc", "-subj", f"/CN={name}"]
        request += ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"]
        output_of([*request, "-keyout", key, "-out", certificate, *options])
        return key, certificate


def as_pkcs12(pem: Path, *options: str) -> Path:
    store = pem.with_suffix(".p12")
    password = f"pass:{STORE_PASSWORD}"
    export = ["openssl", "pkcs12", "-export", *options]
    output_of([*export, "-in", pem, "-out", store, "-passout", password])
    return store


def as_jks(pem: Path, key_password: str) -> Path:
    store = pem.with_suffix(".jks")
    source = ["-srckeystore", str(as_pkcs12(pem)), "-srcstorepass", STORE_PASSWORD]
    copy = ["-destkeystore", str(store), "-deststoretype", "JKS", "-deststorepass", STORE_PASSWORD]
    key = ["-srcalias", "1", "-destkeypass", key_password]
    output_of(["keytool", "-importkeystore", "-noprompt", *source, *copy, *key])
    return store


def plain_login(user: str, password: str) -> dict[str, str]:
    jaas = f'{_PLAIN} username="{user}" password="{password}";'
    return {"sasl.mechanism": "PLAIN", "sasl.jaas.config": jaas}


def scram_login(user: str, password: str) -> dict[str, str]:
    jaas = f'{SCRAM_MODULE} username="{user}" password="{password}";'
    return {"sasl.mechanism": SCRAM, "sasl.jaas.config": jaas}


def plain_users(passwords: Mapping[str, str], own: str) -> str:
    """The JAAS entry of a listener. A broker is the user `own` when it calls another."""
    users = " ".join(f'user_{user}="{password}"' for user, password in passwords.items())
    return f'{_PLAIN} username="{own}" password="{passwords[own]}" {users};'


def write_token(file: Path, user: str, seconds_left: int) -> Path:
    """An unsigned JWT, which is what Kafka accepts when it is given no validator."""
    now = int(time.time())
    parts = [{"alg": "none"}, {"sub": user, "iat": now - 7200, "exp": now + seconds_left}]
    encoded = [base64.urlsafe_b64encode(json.dumps(part).encode()).decode() for part in parts]
    file.write_text("".join(part.rstrip("=") + "." for part in encoded) + "\n")
    return file
