"""The files by which MicroPython's builds find a user C module and freeze its loader."""

from collections.abc import Iterable

from targets.host import OPTIMISATION


def build_files(sources: Iterable[str], name: str) -> dict[str, str]:
    """Only the module's own file has names for MicroPython to collect. The rest are optimised for speed."""
    module = f"{name}_rt_module.c"
    library = sorted(source for source in sources if source.endswith(".c") and source != module)
    return {
        "micropython.mk": _make(module, library, name),
        "micropython.cmake": _cmake(module, library, name),
        "manifest.py": f'module("{name}.py")\n',
    }


def _make(module: str, library: list[str], name: str) -> str:
    lines = [f"{name}_rt_sources := \\", *(f"  {source} \\" for source in library[:-1]), f"  {library[-1]}", ""]
    lines += [f"SRC_USERMOD_C += $(USERMOD_DIR)/{module}"]
    lines += [f"SRC_USERMOD_LIB_C += $(addprefix $(USERMOD_DIR)/,$({name}_rt_sources))"]
    lines += [f"$(addprefix %/,$({name}_rt_sources:.c=.o)): CFLAGS += {' '.join(OPTIMISATION)}"]
    return "\n".join([*lines, ""])


def _cmake(module: str, library: list[str], name: str) -> str:
    target, sources = f"usermod_{name}", f"{name}_rt_sources"
    lines = [f"set({sources}", *(f'  "${{CMAKE_CURRENT_LIST_DIR}}/{source}"' for source in library), ")"]
    lines += [f'set_source_files_properties(${{{sources}}} PROPERTIES COMPILE_OPTIONS "{";".join(OPTIMISATION)}")', ""]
    lines += [f"add_library({target} INTERFACE)"]
    lines += [f'target_sources({target} INTERFACE "${{CMAKE_CURRENT_LIST_DIR}}/{module}" ${{{sources}}})']
    lines += [f"target_link_libraries(usermod INTERFACE {target})"]
    return "\n".join([*lines, ""])
