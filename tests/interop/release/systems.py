"""Other systems for the archives to run on. They need root, and an x86-64 machine."""

import shlex
import shutil
import tempfile
from pathlib import Path

from outside import CACHE, build

from harness.process import ROOT, Command, output_of

MUSL = Path("/lib/ld-musl-x86_64.so.1")
# Debian 11's default is too old for Kafka.
_JAVA = {"bullseye": "openjdk-17-jre-headless", "trixie": "default-jre-headless"}


def install(*packages: str) -> None:
    build(ROOT, ["tools/install-packages", *packages])


def after_mounts(*steps: str) -> Command:
    """What follows this runs after those shell commands, whose mounts only it can see."""
    return ["unshare", "--mount", "sh", "-ec", "\n".join([*steps, 'exec "$@"']), "sh"]


def debian_with_java(suite: str) -> Path:
    """The least that debootstrap installs, and Java. It is kept for the next run."""
    root = CACHE / f"debian-{suite}"
    if not root.exists():
        install("debootstrap")
        with tempfile.TemporaryDirectory(dir=CACHE) as folder:
            new = Path(folder, "root")
            mirror = output_of([ROOT / "tools/debian-mirrors"]).split()[0]
            build(CACHE, ["debootstrap", "--variant=minbase", suite, new, mirror])
            shutil.copy("/etc/hosts", new / "etc")
            java = f"apt-get install --yes --no-install-recommends {_JAVA[suite]}"
            enter = [*after_mounts("mount -t proc proc proc"), "chroot", "."]
            build(new, [*enter, "sh", "-ec", f"apt-get update; {java}"])
            new.rename(root)
    return root


def inside(root: Path, folders: list[Path], tmp: str = "exec") -> Command:
    """What follows this runs there, with no bash and a read-only disk.

    It has these folders too, which must lie under /tmp or /root. `tmp` is how /tmp is mounted.
    """
    at = shlex.quote(str(root))
    steps = [
        f"mount --bind -o ro {at} {at}; cd {at}",
        "mount -t proc proc proc; mount --rbind /dev dev; mount --bind /dev/null bin/bash",
        f"mount -t tmpfs -o {tmp} none tmp; mount -t tmpfs none root",
        *(f"mount --mkdir --bind {name} .{name}" for name in map(shlex.quote, map(str, folders))),
    ]
    return [*after_mounts(*steps), "chroot", ".", "env", "-i", "PATH=/usr/bin:/bin"]


def java_on_musl(folder: Path) -> Path:
    """A JAVA_HOME whose processes have musl for their only libc."""
    install("musl-tools", "patchelf")
    home = Path(shutil.which("java") or "java").resolve().parents[1]
    for name in ("bin", "system"):
        (folder / name).mkdir(parents=True)
    (folder / "lib").symlink_to(home / "lib")
    for name in ("libgcc_s.so.1", "libstdc++.so.6", "libz.so.1"):
        (folder / "system" / name).symlink_to(f"/usr/lib/x86_64-linux-gnu/{name}")
    # musl takes itself for each other part of glibc that Java names.
    shim, source = "ld-linux-x86-64.so.2", Path(__file__).with_name("musl_shim.c")
    build(folder, ["musl-gcc", "-shared", "-fPIC", "-fno-builtin", f"-osystem/{shim}", source])
    java = shutil.copy(home / "bin/java", folder / "bin")
    build(folder, ["patchelf", "--set-interpreter", MUSL, "--add-needed", shim, java])
    search = ":".join(str(folder / name) for name in ("lib", "lib/server", "system"))
    build(folder, ["patchelf", "--set-rpath", search, java])
    return folder
