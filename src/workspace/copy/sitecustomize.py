"""Makes a Python that runs on a scratch copy import the copy's code, and install nothing outside it.

Python runs this after the .pth files, by which an editable install leads to the checkout.
"""

import os
import sys

HERE = os.path.dirname(os.path.abspath(__file__))
with open(os.path.join(HERE, "places"), "rb") as places:
    CHECKOUT, COPY = places.read().decode("utf-8").split("\0")


def is_within(path: str, folder: str) -> bool:
    real = os.path.normcase(os.path.realpath(path))
    return (real + os.sep).startswith(os.path.normcase(folder) + os.sep)


def redirected(value: object) -> object:
    if isinstance(value, list):
        return [redirected(item) for item in value]
    if isinstance(value, str) and os.path.isabs(value) and is_within(value, CHECKOUT):
        return COPY + os.path.realpath(value)[len(CHECKOUT):]
    return value


def redirect_imports() -> None:
    sys.path[:] = [str(redirected(path)) for path in sys.path]
    # setuptools and the package `editables` keep tables from a module's name to its path.
    tables = [getattr(finder, "_redirections", {}) for finder in sys.meta_path]
    for name, module in list(sys.modules.items()):
        if name.startswith("__editable__"):
            tables += [getattr(module, table, {}) for table in ("MAPPING", "NAMESPACES")]
    for table in tables:
        table.update({name: redirected(path) for name, path in table.items()})


def restrain_pip() -> None:
    """An install into the person's interpreter would replace their own, so pip only pretends."""
    words = list(getattr(sys, "orig_argv", []) or getattr(sys, "argv", []))
    programs = ("pip", "-mpip", "__pip-runner__")
    if "install" not in words:
        return
    split = words.index("install")
    if not any(word == "-m" and split == 1 or os.path.basename(word).startswith(programs) for word in words[:split]):
        return
    options = words[split:]
    has_destination = any(word.split("=")[0] in ("--prefix", "--root", "--target", "-t") for word in options)
    if has_destination or is_within(sys.prefix, os.path.dirname(COPY)):
        # pip passes its variables on to the pip that fetches a build's requirements.
        os.environ.pop("PIP_DRY_RUN", None)
        return
    os.environ["PIP_DRY_RUN"] = "1"
    for option, word in zip(options, options[1:]):
        path = word.split("[")[0]
        is_path = path.startswith(".") or os.sep in path
        is_package = os.path.isdir(path) or path.endswith((".whl", ".tar.gz"))
        if is_path and is_package and option not in ("-e", "--editable", "-f", "--find-links"):
            # To pretend here would leave the tests with the code that the checkout installed.
            sys.stderr.write(f"A scratch copy cannot install {word} outside a virtualenv.\n")
            sys.stderr.flush()
            os._exit(1)


def run_hidden_module() -> None:
    """The interpreter or the project may have a sitecustomize of its own, which this one hides."""
    sys.path[:] = [path for path in sys.path if os.path.abspath(path) != HERE]
    own = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ImportError as error:
        if getattr(error, "name", __name__) != __name__:
            raise
    finally:
        sys.modules.setdefault(__name__, own)


redirect_imports()
restrain_pip()
run_hidden_module()
