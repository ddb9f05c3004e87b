"""What a compiler needs to build a native plugin. See docs/custom-operators.md."""

import os as _os


def get_include_dir() -> str:
    """The folder that holds stoker_plugin.h."""
    return _os.path.join(get_lib_dir(), "include")


def get_lib_dir() -> str:
    """The package's folder. A plugin links against nothing in it."""
    return _os.path.dirname(_os.path.abspath(__file__))


def get_include_flags() -> list[str]:
    """The flags that let a compiler find stoker_plugin.h."""
    return [f"-I{get_include_dir()}"]


def get_compile_flags() -> list[str]:
    """The flags for cc, c++ or nvcc, besides those that make a shared library."""
    return get_include_flags()


def get_link_flags() -> list[str]:
    """The flags for the linker. There are none: stoker calls the plugin, and never the other way round."""
    return []
