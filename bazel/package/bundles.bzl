"""What the names of CMake and pkg-config give, in the archive and in a build from source alike.

tools/dist.py and cmake/read_targets.py read this file as Python.
"""

SHARED_LIBRARIES = {
    "c": "//capi:libkmirror.so",
    "testkit_c": "//capi/testkit:libkmirror_testkit.so",
}

# Only the archive's own build, cmake/portable, makes these with CMake.
PROGRAMS = [
    "//cli:kafka-cluster-mirrors",
    "//single_node_broker:kmirror-broker",
    "//single_node_broker/demo:kmirror-demo",
    "//testkit/simulator:kmirror-sim",
]
JNI_LIBRARY = "//plugin/native:libkmirror_jni.so"

def static_bundles(libraries):
    """Groups the C++ libraries of public.bzl. Each bundle includes the one that it builds on.

    Args:
      libraries: the label for each public name.

    Returns:
      The public names in each bundle.
    """
    cxx = {name: label for name, label in libraries.items() if not label.startswith("//capi")}
    product = [name for name, label in cxx.items() if not label.startswith("//testkit")]
    suites = [name for name, label in cxx.items() if label.startswith("//testkit/contracts")]
    kit = [name for name in cxx if name not in product + suites]
    bundles = {"kmirror": product, "testkit": kit + product}
    bundles.update({suite: [suite] + kit + product for suite in suites})
    return bundles
