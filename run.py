"""Set up what is missing in .venv beside this file, then run dprobws or its tests.

    python run.py                      open the app
    python run.py segment ...          any dprobws command
    python run.py tests [ARGUMENTS]    run pytest
    python run.py setup [EXTRA ...]    only set up, and add these extras

Old Pythons must be able to read this file, so that it can look for a newer one.
"""

import hashlib
import importlib.util
import json
import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")
RECORD = VENV / "installed.json"

OLDEST_PYTHON = (3, 11)
PYTHON_VERSIONS = ["3.14", "3.13", "3.12", "3.11"]
# Where Homebrew and Python's own installer put it on macOS. These may not be on the PATH.
PYTHON_FOLDERS = ["/opt/homebrew/bin", "/usr/local/bin"]
QT_LIBRARIES = [
    "libgl1",
    "libegl1",
    "libglib2.0-0",
    "libfontconfig1",
    "libdbus-1-3",
    "libxkbcommon0",
    "libxkbcommon-x11-0",
    "libxcb-cursor0",
    "libxcb-icccm4",
    "libxcb-keysyms1",
    "libxcb-shape0",
]
CPU_TORCH = "torch==2.13.0+cpu"


def main(words):
    if sys.version_info < OLDEST_PYTHON:
        hand_over([*newer_python(), __file__, *words])
    if words[:1] == ["setup"]:
        set_up(words[1:])
    elif words[:1] == ["tests"]:
        set_up(["dev"])
        os.chdir(ROOT)
        hand_over([PYTHON, "-m", "pytest", *words[1:]])
    else:
        set_up([])
        # -P: a script in the current folder, such as numpy.py beside a picture, must not run.
        hand_over([PYTHON, "-P", "-m", "dprobws", *words])


def newer_python():
    """The command that starts a supported Python."""
    folders = os.pathsep.join([*os.get_exec_path(), *PYTHON_FOLDERS])
    for version in PYTHON_VERSIONS:
        program = shutil.which(f"python{version}", path=folders)
        for command in [program], ["py", f"-{version}"]:
            if command[0] and succeeds([*command, "--version"]):
                return command
    sys.exit(
        f"dprobws needs Python {PYTHON_VERSIONS[-1]} or later, and found only "
        f"{sys.version.split()[0]}. Install a newer one from python.org, or on macOS with "
        "`brew install python`, and run this again."
    )


def set_up(wanted):
    """Install, unless pyproject.toml and the extras are as they were the last time."""
    import tomllib  # New in Python 3.11.

    project = (ROOT / "pyproject.toml").read_bytes()
    offered = tomllib.loads(project.decode())["project"]["optional-dependencies"]
    for extra in wanted:
        if extra not in offered:
            sys.exit(f"There is no extra {extra!r}. Choose from: {', '.join(offered)}.")

    before = json.loads(RECORD.read_text()) if RECORD.exists() else {"extras": []}
    extras = sorted({*wanted, *before["extras"]} & offered.keys())
    # An editable install names its folder, so a clone that has moved needs a new one.
    now = {"extras": extras, "folder": str(ROOT), "project": hashlib.sha256(project).hexdigest()}
    if now == before and PYTHON.exists():
        return

    install_system_packages()
    if not succeeds([PYTHON, "-c", f"import sys; sys.exit(sys.version_info < {OLDEST_PYTHON})"]):
        call([sys.executable, "-m", "venv", "--clear", VENV])
    if not succeeds([PYTHON, "-m", "pip", "--version"]):  # As after an interrupted set-up.
        call([PYTHON, "-m", "ensurepip"])
    if "torch" in packages_of(extras, offered):
        install_cpu_torch()
    target = f".[{','.join(extras)}]" if extras else "."
    say(f"Installing {target} into {VENV}")
    call([PYTHON, "-m", "pip", "install", "-q", "-e", target])
    say("Compiling the solvers")
    if not succeeds([PYTHON, "-m", "dprobws_app.warm_up"]):
        say("That failed, so they will compile when they are first used.")
    unfinished = RECORD.with_suffix(".partial")
    unfinished.write_text(json.dumps(now))
    unfinished.replace(RECORD)


def install_system_packages():
    """On Debian and Ubuntu, install what Qt and venv need."""
    if not shutil.which("apt-get"):
        return
    # dpkg knows a library by its name or by the names that it provides, which vary by release.
    query = ["dpkg-query", "-W", "-f", "${db:Status-Status} ${Package} ${Provides}\n"]
    lines = subprocess.check_output(query, text=True).replace(",", " ").splitlines()
    installed = {name for line in lines if line.startswith("installed ") for name in line.split()}
    missing = [name for name in QT_LIBRARIES if name not in installed]
    if not importlib.util.find_spec("ensurepip"):
        missing.append(f"python3.{sys.version_info.minor}-venv")
    if not missing:
        return
    say(f"Installing system packages: {' '.join(missing)}")
    as_root = [] if os.geteuid() == 0 else ["sudo"]
    apt = [*as_root, "env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qy"]
    try:
        call([*apt, "update"])
        call([*apt, "install", *missing])
    except (OSError, subprocess.CalledProcessError):
        say("That failed. The window needs these packages; the commands may work without them.")


def packages_of(extras, offered):
    """The names that these extras require, also through other extras."""
    names = set()
    for extra in extras:
        for requirement in offered[extra]:
            name, nested = re.match(r"([\w.-]+)(?:\[(.*?)\])?", requirement).groups()
            if name == "dprobws":
                names |= packages_of(nested.replace(" ", "").split(","), offered)
            else:
                names.add(name)
    return names


def install_cpu_torch():
    """On Linux, pip's usual PyTorch brings gigabytes of CUDA, which only an NVIDIA card can use."""
    pip = [PYTHON, "-m", "pip"]
    if sys.platform != "linux" or succeeds(["nvidia-smi"]) or succeeds([*pip, "show", "torch"]):
        return
    say("Installing PyTorch for the CPU")
    if succeeds([*pip, "install", CPU_TORCH]):  # Only some sources that pip is set to have it.
        return
    call([*pip, "install", "-q", "uv"])  # uv knows where PyTorch's makers publish it.
    if not succeeds([PYTHON, "-m", "uv", "pip", "install", "--torch-backend=cpu", "torch"]):
        say("No CPU build was found. Downloading the CUDA build, several GB; Ctrl+C stops that.")


def say(message):
    print(message, file=sys.stderr, flush=True)


def call(command):
    """Run a step of the set-up. Standard output is left to the user's own command."""
    subprocess.run(command, cwd=ROOT, stdout=sys.stderr, check=True)


def succeeds(command):
    try:
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        return subprocess.call(command, cwd=ROOT, **quiet) == 0
    except OSError:
        return False


def hand_over(command):
    """End with this command's exit status, and leave Ctrl+C to it."""
    command = [str(word) for word in command]
    if sys.platform != "win32":
        os.execvp(command[0], command)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    sys.exit(subprocess.call(command))


if __name__ == "__main__":
    try:
        main(sys.argv[1:])
    except subprocess.CalledProcessError as error:
        sys.exit(f"Set-up failed at: {' '.join(map(str, error.cmd))}")
    except KeyboardInterrupt:
        sys.exit(130)
