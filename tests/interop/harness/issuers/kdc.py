"""MIT's KDC, with a realm of its own."""

import re
from pathlib import Path

from harness.process import LOOPBACK, Server, free_port, output_of

REALM = "KMIRROR.TEST"


class Kdc:
    """Its programs and its clients need `environment`, which names no other server."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.config = folder / "krb5.conf"
        address = f"{LOOPBACK}:{free_port()}"
        self.config.write_text(f"""\
[libdefaults]
default_realm = {REALM}
dns_lookup_kdc = false
dns_lookup_realm = false
dns_uri_lookup = false
udp_preference_limit = 1
[realms]
{REALM} = {{
  kdc = {address}
  kdc_listen = {address}
  kdc_tcp_listen = {address}
  database_name = {folder}/principals
  key_stash_file = {folder}/stash
}}
[logging]
kdc = STDERR
default = STDERR
""")
        self.environment = {
            "KRB5_CONFIG": str(self.config),
            "KRB5_KDC_PROFILE": str(self.config),
            "KRB5CCNAME": f"FILE:{folder}/own-tickets",
        }
        self.server = Server(["/usr/sbin/krb5kdc", "-n"], folder / "kdc.out")

    def start(self) -> None:
        output_of(["/usr/sbin/kdb5_util", "create", "-s", "-P", "master-secret"])
        self.server.start()
        self.server.wait_until(lambda: "commencing operation" in self.server.output())

    def keytab(self, principal: str, seconds: int = 3600) -> Path:
        file = self._folder / f"{principal.split('/')[0]}.keytab"
        add = ["addprinc", "-randkey", "-maxlife", f"{seconds}s", principal]
        output_of(["/usr/sbin/kadmin.local", *add])
        output_of(["/usr/sbin/kadmin.local", "ktadd", "-k", file, principal])
        return file

    def issued(self, principal: str) -> int:
        """How often it has granted that principal a ticket for its key."""
        return len(re.findall(rf"AS_REQ .* ISSUE: .* {principal}@", self.server.output()))
