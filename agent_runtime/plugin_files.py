"""Plugins that the config names by their file, so that trying an idea needs no packaging."""

import hashlib
import sys
from pathlib import Path
from types import ModuleType

import cloudpickle

from agent_runtime import user_files
from agent_runtime.contracts.errors import blaming

MOST_MEGABYTES = 16


def load(path: Path) -> ModuleType:
    """Runs the file as a module. It may import its neighbours."""
    source = user_files.read_bytes(path, "plugin file", MOST_MEGABYTES)
    # Named by its content, so that it hides no other module and an edit makes a new one.
    name = f"{path.stem}_{hashlib.sha256(bytes(path) + source).hexdigest()[:8]}".replace(".", "_")
    if name in sys.modules:
        return sys.modules[name]
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))
    module = sys.modules[name] = ModuleType(name)
    module.__file__ = str(path)
    try:
        with blaming("Loading it"):
            exec(compile(source, path, "exec"), vars(module))
    except BaseException:
        del sys.modules[name]
        raise
    cloudpickle.register_pickle_by_value(module)  # Workers could not import it by this name.
    return module
