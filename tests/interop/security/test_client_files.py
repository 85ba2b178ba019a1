"""One client.properties serves Kafka's own client, the tool and a mirror on the plug-in."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest

from conftest import lab_for
from harness.clients import Settings
from harness.credentials import STORE_PASSWORD, Authority, as_jks
from harness.issuers.kdc import REALM, Kdc
from harness.issuers.oauth import AUDIENCE, ISSUER, LIFETIME_SECONDS, TokenServer
from harness.java import Driver, java_command
from harness.kafka import Kafka, write_properties
from harness.lab import Lab
from harness.mirror import Mirror
from harness.process import PROGRAMS, output_of
from harness.waiting import wait_for

PLAIN = "org.apache.kafka.common.security.plain.PlainLoginModule required"
OAUTH = "org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule required"
KERBEROS = "com.sun.security.auth.module.Krb5LoginModule required"
PROVIDERS = {"file": "File", "dir": "Directory", "env": "EnvVar"}
LISTENERS = {"MUTUAL": "SSL", "LOGIN": "SASL_SSL"}
TOKEN_URL = "sasl.oauthbearer.token.endpoint.url"


def with_keytab(keytab: Path, principal: str, more: str = "") -> str:
    options = f'useKeyTab=true storeKey=true keyTab="{keytab}" principal="{principal}@{REALM}"'
    return f"{KERBEROS} {options} {more};"


class Site:
    """Two brokers with the same listeners, of which the destination has the plug-in."""

    def __init__(self, lab: Lab, patch: pytest.MonkeyPatch) -> None:
        self.folder = lab.folder / "credentials"
        self.folder.mkdir()
        authority = Authority(self.folder, "authority")
        self.tokens = lab.enter_context(closing(TokenServer(lab.folder, authority.issue("oauth"))))
        self.kdc = Kdc(self.folder)
        for name, value in {**self.kdc.environment, "KMIRROR_TEST_USER": "alice"}.items():
            patch.setenv(name, value)
        lab.callback(self.kdc.server.kill)
        self.kdc.start()
        self.keytab = self.kdc.keytab("alice", LIFETIME_SECONDS)
        self.brokers_keytab = self.kdc.keytab(service := "kafka/localhost")
        self.truststore = authority.java_truststore("JKS")
        self.keystore = as_jks(authority.issue("alice"), "key-secret")
        (self.folder / "secrets.properties").write_text(f"truststore={STORE_PASSWORD}\n")
        (self.folder / "password").write_text("alice-secret")

        modules = {
            "PLAIN": f'{PLAIN} user_alice="alice-secret";',
            "OAUTHBEARER": f'{OAUTH} unsecuredLoginStringClaim_sub="broker";',
            "GSSAPI": with_keytab(self.brokers_keytab, service, "isInitiator=false"),
        }
        settings = {
            "ssl.keystore.type": "PEM",
            "ssl.keystore.location": str(authority.issue("kafka")),
            "ssl.truststore.type": "PEM",
            "ssl.truststore.location": str(authority.certificate),
            "sasl.kerberos.service.name": "kafka",
            "sasl.oauthbearer.jwks.endpoint.url": self.tokens.keys_url,
            "sasl.oauthbearer.expected.audience": AUDIENCE,
            "sasl.oauthbearer.expected.issuer": ISSUER,
            "sasl.oauthbearer.clock.skew.seconds": "0",
            "listener.name.login.oauthbearer.sasl.server.callback.handler.class": (
                "org.apache.kafka.common.security.oauthbearer.OAuthBearerValidatorCallbackHandler"
            ),
            "connections.max.reauth.ms": "4000",
            "listener.name.mutual.ssl.client.auth": "required",
            "listener.name.login.sasl.enabled.mechanisms": ",".join(modules),
            **{f"listener.name.login.{m.lower()}.sasl.jaas.config": c for m, c in modules.items()},
            "mirror.credential.dirs": str(self.folder),
            "mirror.credential.variables": "KMIRROR_TEST_USER",
            "mirror.credential.urls": self.tokens.url,
        }
        patch.setenv(
            "JAVA_TOOL_OPTIONS",
            f"-Djava.security.krb5.conf={self.kdc.config} "
            f"-Dorg.apache.kafka.sasl.oauthbearer.allowed.urls="
            f"{self.tokens.url},{self.tokens.keys_url}",
        )
        self.source = lab.kafka(name="a", settings=settings, listeners=LISTENERS)
        self.destination = lab.kafka(name="b", settings=settings, listeners=LISTENERS, plugin=True)

    def client_file(self, kind: str) -> dict[str, str]:
        trust = {
            "ssl.truststore.location": str(self.truststore),
            "ssl.truststore.password": STORE_PASSWORD,
        }
        oauth = {"clientId": "alice", "clientSecret": "alice-secret", "scope": "kafka", **trust}
        password = (
            f'username="${{env:KMIRROR_TEST_USER}}" password="${{dir:{self.folder}:password}}"'
        )
        own = {
            "jks": {
                "security.protocol": "SSL",
                "ssl.keystore.location": str(self.keystore),
                "ssl.keystore.password": STORE_PASSWORD,
                "ssl.key.password": "key-secret",
            },
            "providers": {
                "config.providers": ",".join(PROVIDERS),
                **{
                    f"config.providers.{name}.class": (
                        f"org.apache.kafka.common.config.provider.{prefix}ConfigProvider"
                    )
                    for name, prefix in PROVIDERS.items()
                },
                "ssl.truststore.password": f"${{file:{self.folder}/secrets.properties:truststore}}",
                "sasl.mechanism": "PLAIN",
                "sasl.jaas.config": f"{PLAIN} {password};",
            },
            "oauth": {
                "sasl.mechanism": "OAUTHBEARER",
                "sasl.login.callback.handler.class": (
                    "org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginCallbackHandler"
                ),
                TOKEN_URL: self.tokens.url,
                "sasl.jaas.config": " ".join(
                    [OAUTH, *(f'{k}="{v}"' for k, v in oauth.items()), ";"]
                ),
            },
            "kerberos": {
                "sasl.kerberos.service.name": "kafka",
                "sasl.jaas.config": with_keytab(self.keytab, "alice"),
            },
        }
        return {"security.protocol": "SASL_SSL", **trust, **own[kind]}

    def to(self, kafka: Kafka, file: Settings) -> dict[str, str]:
        listener = "MUTUAL" if file["security.protocol"] == "SSL" else "LOGIN"
        return {"bootstrap.servers": kafka.nodes[1].addresses[listener], **file}

    def copy(self, topic: str, file: Settings, tools_file: Settings) -> Mirror:
        """The tool logs in to create the mirror. What is returned logs in no more."""
        self.source.create_topic(topic)
        self.source.write(topic, ["first"])
        mirror = Mirror(topic, self.source, self.destination)
        replace(mirror, login=self.to(self.destination, tools_file)).create(
            self.to(self.source, file)
        )
        mirror.start(topic)
        mirror.wait_until_identical(topic)
        return mirror

    def refusal(self, file: Settings) -> str:
        mirror = Mirror("refused", self.source, self.destination)
        return mirror.refusal(
            "--create", "--mirror-config", mirror.config_file(self.to(self.source, file))
        )


@pytest.fixture(scope="module")
def site(
    request: pytest.FixtureRequest, driver: Driver, tmp_path_factory: pytest.TempPathFactory
) -> Iterator[Site]:
    folder = tmp_path_factory.mktemp("client-files")
    with pytest.MonkeyPatch.context() as patch, lab_for(request, driver, folder) as lab:
        site = Site(lab, patch)
        yield site
        assert "-secret" not in site.destination.output()


def test_each_kind_logs_in_and_is_renewed_while_it_mirrors(site: Site) -> None:
    files = {kind: site.client_file(kind) for kind in ("oauth", "kerberos", "jks", "providers")}
    mirrors = [site.copy(kind, file, file) for kind, file in files.items()]

    # Each is renewed at half of its life, so after two more the present ones have expired.
    tokens, tickets = site.tokens.issued, site.kdc.issued("alice")
    wait_for(lambda: site.tokens.issued >= tokens + 2, "new tokens")
    wait_for(lambda: site.kdc.issued("alice") >= tickets + 2, "new tickets")

    for mirror in mirrors:
        site.source.write(mirror.name, ["later"])
        mirror.wait_until_identical(mirror.name)
        assert "-secret" not in output_of(mirror.tool("--list", "--json"))
        mirror.stop()


def test_what_the_operator_has_not_listed_is_refused_all_at_once(site: Site) -> None:
    file = {
        **site.client_file("providers"),
        **site.client_file("oauth"),
        TOKEN_URL: f"{site.tokens.url}/other",
        "client.id": "${env:KRB5_CONFIG}",
        "ssl.key.password": f"${{file:{site.source.nodes[1].properties}:node.id}}",
        "topics.exclude": "(",
    }
    lines = site.refusal(file).splitlines()
    causes = ["credential.urls", "credential.variables", "credential.dirs", "bad pattern"]
    assert [cause in line for cause, line in zip(causes, lines, strict=True)] == [True] * 4, lines


def test_a_failed_login_gives_its_cause(site: Site) -> None:
    oauth, kerberos = site.client_file("oauth"), site.client_file("kerberos")
    jaas = "sasl.jaas.config"
    for file, cause in [
        ({**oauth, jaas: oauth[jaas].replace("alice-secret", "no")}, "401 (invalid_client)"),
        ({**oauth, jaas: f"{OAUTH} clientId=a clientSecret=b;"}, "its certificate is not trusted"),
        ({**kerberos, jaas: with_keytab(site.keytab, "bob")}, "no key for the principal"),
        ({**kerberos, jaas: with_keytab(site.truststore, "alice")}, "not a keytab"),
        ({**kerberos, jaas: with_keytab(site.brokers_keytab, "kafka")}, "does not allow"),
        ({**kerberos, jaas: f"{KERBEROS} useTicketCache=true;"}, "ticketCache="),
        ({**kerberos, "sasl.kerberos.service.name": "other"}, "not found in Kerberos database"),
    ]:
        assert cause in site.refusal(file)


def test_tickets_from_kinit(site: Site, topic: str) -> None:
    """The tool takes its user's own, and a mirror those of a file that it names."""
    output_of(["kinit", "-k", "-t", site.kdc.keytab("carol"), "carol"])
    own = {**site.client_file("kerberos"), "sasl.jaas.config": f"{KERBEROS} useTicketCache=true;"}
    named = f'{KERBEROS} useTicketCache=true ticketCache="{site.kdc.environment["KRB5CCNAME"]}";'
    site.copy(topic, {**own, "sasl.jaas.config": named}, own).stop()


@pytest.mark.parametrize("kind", ["jks", "providers", "oauth", "kerberos"])
def test_the_demo_takes_the_same_file(site: Site, topic: str, kind: str) -> None:
    site.source.create_topic(topic)
    site.source.write(topic, ["one"])
    settings = site.to(site.source, site.client_file(kind))
    file = write_properties(site.folder / "demo.properties", settings)
    flags = ["--source", settings["bootstrap.servers"], "--topics", topic, "--mirror-config"]
    assert f"{topic}: 1 offsets" in output_of([PROGRAMS / "kmirror-demo", *flags, file])


@pytest.mark.long
@pytest.mark.parametrize("kind", ["jks", "providers", "oauth", "kerberos"])
def test_kafkas_own_tool_takes_the_same_file(site: Site, kind: str) -> None:
    settings = site.to(site.source, site.client_file(kind))
    file = write_properties(site.folder / "client.properties", settings)
    tool = ["org.apache.kafka.tools.ClusterTool", "cluster-id", "--command-config", str(file)]
    command = java_command(site.source.version, *tool, "-b", settings["bootstrap.servers"])
    assert "Cluster ID" in output_of(command)
