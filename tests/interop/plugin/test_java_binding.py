"""The JNI binding under a host that misbehaves, with the JVM checking each use of JNI."""

import subprocess

from harness.kafka import Kafka
from harness.process import ROOT


def test_a_java_host_cannot_crash_the_jvm(kafka: Kafka, topic: str) -> None:
    kafka.create_topic(topic)
    kafka.write(topic, ["payload"])
    flags = ["-Xcheck:jni", "-Xmx128m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"]
    jar = ROOT / "out/lib/kmirror-kafka.jar"
    check = ROOT / "plugin/test/BindingCheck.java"
    result = subprocess.run(
        ["java", *flags, "-cp", str(jar), str(check), kafka.address, topic],
        capture_output=True,
        check=False,
        text=True,
        timeout=300,
    )
    # The JVM prints its findings about JNI to the standard output.
    assert (result.returncode, result.stdout) == (0, "passed\n"), result.stderr
