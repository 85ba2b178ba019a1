"""Usage: lint.py [FILE...]

Checks the format and style of the given files and folders, or of the whole project.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import tidy

ROOT = Path(__file__).resolve().parent.parent
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "kmirror"
TOOLS = CACHE / "lint-tools"

# From conda-forge. Debian's clang-tidy also walks the system's headers, at several times the cost.
TOOL_VERSIONS = {
    "buildifier": "8.5.1",
    "clang": "22.1.5",  # For the compiler's own headers.
    "clang-tools": "22.1.0",
    "gersemi": "0.24.0",
    "mypy": "2.3.0",
    "pytest": "9.1.1",  # For its types.
    "python": "3.11.17",
    "ruff": "0.16.9",
}
KAFKA_VERSION = "4.4.0"
FOLDER_FILES_MAX = 30


def install_tools() -> None:
    installed = TOOLS / "conda-meta"
    if all(any(installed.glob(f"{name}-{v}-*.json")) for name, v in TOOL_VERSIONS.items()):
        return
    if not shutil.which("micromamba"):
        sys.exit(
            "The lint tools are installed with micromamba, which is not on PATH. It is a single "
            "program: see 'Micromamba Installation' in the Mamba project's manual."
        )
    print(f"Installing the lint tools in {TOOLS}", flush=True)
    pins = [f"{name}={version}" for name, version in TOOL_VERSIONS.items()]
    options = ["--yes", "--quiet", "--override-channels", "--channel", "conda-forge"]
    if not run("micromamba", "create", *options, "--prefix", TOOLS, *pins):
        sys.exit("The lint tools could not be installed.")


def run(*command: str | Path) -> bool:
    return subprocess.run(command, check=False).returncode == 0


def tool(name: str) -> Path:
    return TOOLS / "bin" / name


def folder_size(files: list[Path]) -> bool:
    """Counts every file in the folders of these sources, be it a source or not."""
    sizes = Counter(file.parent for file in project_files([]))
    crowded = sorted({file.parent for file in files if sizes[file.parent] > FOLDER_FILES_MAX})
    for folder in crowded:
        print(f"{folder}: {sizes[folder]} files are more than {FOLDER_FILES_MAX}. Split them.")
    return not crowded


def clang_format(files: list[Path]) -> bool:
    return run(tool("clang-format"), "--dry-run", "--Werror", *files)


def clang_tidy(files: list[Path]) -> bool:
    return tidy.check(files, program=tool("clang-tidy"), cache=CACHE / "tidy-passed")


def buildifier(files: list[Path]) -> bool:
    warnings = "-warnings=-function-docstring-args"
    return run(tool("buildifier"), "-mode=check", "-lint=warn", warnings, *files)


def gersemi(files: list[Path]) -> bool:
    return run(tool("gersemi"), "--check", "--warnings-as-errors", *files)


def shellcheck(files: list[Path]) -> bool:
    return run("shellcheck", "--external-sources", *files)


def ruff(files: list[Path]) -> bool:
    formatted = run(tool("ruff"), "format", "--quiet", "--diff", *files)
    return run(tool("ruff"), "check", "--quiet", *files) and formatted


def mypy(files: list[Path]) -> bool:
    return run(tool("mypy"), "--no-error-summary", *files)


def javac(files: list[Path]) -> bool:
    others = [file for file in files if not file.is_relative_to("plugin")]
    # The plug-in compiles only as a whole, against each Kafka that it supports.
    plugin_passes = others == files or run("plugin/build", "--check")
    return (not others or javac_by_folder(others)) and plugin_passes


def javac_by_folder(files: list[Path]) -> bool:
    kafka = subprocess.check_output(["tools/fetch-kafka", KAFKA_VERSION], text=True).strip()
    # A class compiles only with its neighbours.
    sources = sorted({source for file in files for source in file.parent.glob("*.java")})
    with tempfile.TemporaryDirectory() as classes:
        # -path: the manifests of Kafka's dependencies name jars that do not exist.
        warnings = ["-Xlint:all,-path", "-Werror", "-proc:none"]
        return run("javac", *warnings, "-cp", f"{kafka}/libs/*", "-d", classes, *sources)


def checkstyle(files: list[Path]) -> bool:
    command: list[str | Path] = ["checkstyle", "-c", "/google_checks.xml", *files]
    result = subprocess.run(command, check=False, stdout=subprocess.PIPE, text=True)
    # Google's rules are all warnings, which leave the exit status at 0.
    findings = re.findall(r"^\[(?:WARN|ERROR)\].*", result.stdout, re.MULTILINE)
    # Debian's release wrongly forbids {@code} and {@link} in a comment of one line.
    findings = [finding for finding in findings if not finding.endswith("[SingleLineJavadoc]")]
    for finding in findings:
        print(finding)
    return result.returncode == 0 and not findings


def with_go(*command: str | Path) -> subprocess.CompletedProcess[str]:
    wrapped = [ROOT / "tools" / "with-go", *command]
    return subprocess.run(wrapped, check=False, stdout=subprocess.PIPE, text=True)


def gofmt(files: list[Path]) -> bool:
    result = with_go("gofmt", "-s", "-d", *files)
    print(result.stdout, end="")
    return result.returncode == 0 and not result.stdout


def go_modules(files: list[Path]) -> list[Path]:
    """Those of the files, with what they fetch."""
    modules = {next(up for up in file.parents if (up / "go.mod").exists()) for file in files}
    for module in modules:
        with_go("go", "-C", module, "generate", "./...").check_returncode()
    return sorted(modules)


def go_vet(files: list[Path]) -> bool:
    results = [with_go("go", "-C", module, "vet", "./...") for module in go_modules(files)]
    return all(result.returncode == 0 for result in results)


def staticcheck(files: list[Path]) -> bool:
    passed = True
    for module in go_modules(files):
        result = with_go("env", f"--chdir={module}", "staticcheck", "./...")
        lines = result.stdout.splitlines()
        # kfake's own files are not ours to mend, unless they do not compile.
        ours = [line for line in lines if not line.startswith("fetched_") or "(compile)" in line]
        for line in ours:
            print(f"{module}/{line}")
        passed = passed and not ours and (result.returncode == 0 or bool(lines))
    return passed


# clang-tidy is by far the slowest, so it comes last.
CHECKS: list[tuple[Callable[[list[Path]], bool], set[str]]] = [
    (folder_size, {".cc", ".h", ".c", ".go", ".java", ".py", ".bzl", ".sh"}),
    (clang_format, {".cc", ".h", ".c"}),
    (buildifier, {".bazel", ".bzl"}),
    (gersemi, {".cmake"}),
    (shellcheck, {".sh"}),
    (ruff, {".py"}),
    (mypy, {".py"}),
    (javac, {".java"}),
    (checkstyle, {".java"}),
    (gofmt, {".go"}),
    (go_vet, {".go"}),
    (staticcheck, {".go"}),
    (clang_tidy, {".cc", ".h"}),
]


def language(file: Path) -> str:
    """The suffix that the file has, or would have."""
    if file.name in ("WORKSPACE", "BUILD"):
        return ".bazel"
    if file.name == "CMakeLists.txt":
        return ".cmake"
    if not file.suffix and re.match(rb"#!.*\b(ba)?sh\b", file.read_bytes()):
        return ".sh"
    return file.suffix


def project_files(paths: list[Path]) -> list[Path]:
    listing = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", "--"]
    names = subprocess.check_output([*listing, *paths], text=True).split("\0")
    return sorted(Path(name) for name in names if Path(name).is_file())


def main(arguments: list[str]) -> None:
    paths = [Path(argument).resolve() for argument in arguments]
    for path in paths:
        if not path.exists() or not path.is_relative_to(ROOT):
            sys.exit(f"{path} is not a file of this project.")
    os.chdir(ROOT)
    install_tools()
    files = project_files(paths)
    passed = 0
    failed = []
    for check, suffixes in CHECKS:
        if selected := [file for file in files if language(file) in suffixes]:
            name = check.__name__.replace("_", "-")
            print(f"{name}: {len(selected)} files", flush=True)
            if check(selected):
                passed += 1
            else:
                failed.append(name)
    if failed:
        print(f"Lint failed: {', '.join(failed)}")
    print(f"{passed} passed, {len(failed)} failed")
    sys.exit(1 if failed else 0)


if __name__ == "__main__":
    main(sys.argv[1:])
