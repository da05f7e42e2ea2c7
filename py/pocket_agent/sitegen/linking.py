"""Takes work that few projects need out of Pyodide's start, which every test run pays for."""

_PATCHES = {
    # Only a compiled package looks up the interpreter's exports, so they are registered when the first loads.
    "updateGOT(origExports);": (
        "Module.unregistered=origExports;"
        "for(var name of Object.keys(GOT))if(name in origExports)updateGOT({[name]:origExports[name]});"
    ),
    "var loadWebAssemblyModule=(binary,flags,libName,localScope,handle)=>{": (
        "var loadWebAssemblyModule=(binary,flags,libName,localScope,handle)=>{"
        "updateGOT(Module.unregistered);Module.unregistered={};"
    ),
    # Each JavaScript function in the table needs a tiny wrapper module. One for each signature will do.
    "var module=new WebAssembly.Module(bytes);var instance": (
        "var module=(Module.wrappers??={})[sig]??=new WebAssembly.Module(bytes);var instance"
    ),
}


def with_lazy_linking(source: str) -> str:
    """`source` is pyodide.asm.mjs. The snapshot holds table positions, so it must be made with the result."""
    for old, new in _PATCHES.items():
        if source.count(old) != 1:
            raise RuntimeError(f"This Pyodide has changed at {old!r}. Bring {__name__} up to date.")
        source = source.replace(old, new)
    return source
