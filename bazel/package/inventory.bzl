"""What each library is made of, for those who package it or check it. See tools/inventory.py."""

_INCLUDE_ROOT = "/_virtual_includes/"

def _objects(linker_input):
    return [file for library in linker_input.libraries for file in library.pic_objects or []]

# Bazel 4 has CcInfo built in, and its rules_cc does not export it.
# buildifier: disable=native-cc-info
def _inventory_impl(ctx):
    libraries = {}
    header_files = []
    object_files = []
    for target, name in ctx.attr.libraries.items():
        all_headers = target[CcInfo].compilation_context.headers.to_list()
        headers = [file for file in all_headers if _INCLUDE_ROOT in file.short_path]
        inputs = target[CcInfo].linking_context.linker_inputs.to_list()
        objects = {file: each.owner for each in inputs for file in _objects(each)}
        header_files += headers
        object_files += objects.keys()
        libraries[name] = {
            "headers": [file.short_path for file in headers],
            "label": str(target.label),
            "link_flags": [flag for each in inputs for flag in each.user_link_flags],
            "objects": {file.short_path: str(owner) for file, owner in objects.items()},
        }
    listing = ctx.actions.declare_file(ctx.label.name + ".json")
    ctx.actions.write(listing, json.encode({"libraries": libraries, "public_headers": ctx.attr.public_headers}))
    return [
        DefaultInfo(files = depset([listing] + header_files + object_files)),
        OutputGroupInfo(headers = depset([listing] + header_files)),
    ]

# buildifier: disable=native-cc-info
inventory = rule(
    doc = "Builds the libraries' objects and headers, and lists them in NAME.json.",
    implementation = _inventory_impl,
    attrs = {
        "libraries": attr.label_keyed_string_dict(providers = [CcInfo]),
        "public_headers": attr.string_list(),
    },
)
