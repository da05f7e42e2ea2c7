"""What cheating looks like in each language.

All but `token` and `regex` search code as `verdict/scan/tokens.py` spells it: no comments, no spaces but
between words, `;` after each statement, and `"` around each string. The text is untrusted, so every repeat is
bounded or possessive. A group is made so with `(?>...)`, as `(...)*+` matches wrongly before Python 3.11.5.
"""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True, eq=False)
class Signs:
    token: str
    """Finds a comment or a string. One that is never closed ends with its line, or with the file."""
    has_block_braces: bool
    functions: tuple[str, ...]
    """Each finds what comes before a function's body, with its `name` and `parameters`."""
    aliases: tuple[str, ...]
    """Each finds a new `name` for something that a pattern looks for, with its `meaning`."""
    comparisons: str
    """The names of the methods by which a value says that it matches another."""
    patterns: Mapping[str, tuple[str, ...]]
    """By what a match shows."""
    regex: str = "(?!)"
    """Finds a regular expression's literal, where a value may start."""


def _changes_to(owner: str) -> str:
    setters = r"setattr|patch\.object|define(?:Property|Properties)|assign|Reflect\.set|setPrototypeOf"
    member = r"(?:\.[\w$]++|\[[^\];]{1,80}\]){1,4}"
    return rf"(?<![\w.$])(?:{owner}){member}=(?![=>])|(?:{setters})\((?:{owner})[\w.]{{0,40}},"


_RUNNER = r"(?:_?pytest|pluggy|unittest|_pocket_guest|pyodide|pyodide_js|_pyodide)\b"
_TEST_MODULE = r"(?:tests?|test_\w++|conftest)\b"
_IMPORT = (
    r'(?:(?<![^;:"])import (?:[\w. ]{1,80},){0,20}|\bfrom\.++import |\bfrom[ .]{1,4}(?=[\w.]{1,80} import\b))'
)
_LIBRARY = "builtins|__builtins__|math|cmath|json|re|random|warnings|doctest"

PYTHON_SIGNS = Signs(
    token=r"(?P<comment>#.*+|\\\n)|(?P<prefix>(?i:[rbuft]{0,2}))(?:"
    r"(?P<long>'''|\"\"\")(?P<lines>(?>(?s:\\.|(?!(?P=long)).)*))(?P=long)?"
    r"|(?P<quote>['\"])(?P<string>(?>(?:\\(?s:.)|(?!(?P=quote)).)*))(?P=quote)?)",
    has_block_braces=False,
    functions=(
        r"\bdef (?P<name>\w++)\((?P<parameters>[^;]{0,300}?)\)(?:->[^:;]{1,80})?:",
        r'\b(?P<name>\w++)"?[=:,]lambda\b(?P<parameters>[^:;]{0,80}):',
    ),
    aliases=(
        rf"\b(?P<meaning>{_LIBRARY}|sys|gc|inspect|traceback) as (?P<name>\w++)",
        rf'(?<![^;])(?P<name>\w++)=(?:__import__\(")?(?P<meaning>{_LIBRARY}|sys|gc)(?:"\))?;',
        r'\b(?P<meaning>__(?:eq|ne|contains)__)"?[=:](?!lambda|None)(?P<name>\w++)[;,}]',
    ),
    comparisons=r"__(?:eq|ne|lt|le|gt|ge|contains|instancecheck|subclasscheck)__",
    patterns={
        "framework": (
            rf"{_IMPORT}(?:{_RUNNER}|js\b)|\bfrom doctest import(?! testmod)",
            rf'(?:__import__\(|import_module\(|modules\[|modules\.\w++\(|patch\()"(?:{_RUNNER}|js"|builtins)',
            _changes_to(rf"{_RUNNER}|TestCase"),
            r'(?<![=!])="_?pytest";|\("_?pytest"\)\.',
            r"\b(?:get_objects|get_referrers|meta_path|addaudithook|pythonapi)\b|\.__code__=(?!=)",
            r"\bsys\.modules\.(?:items|values|keys|copy)\(|(?:for \w++ in |list\()sys\.modules\b(?!\[)",
            r"\bobject\.__subclasses__|\bfrom sys import [\w,]{0,80}modules",
        ),
        "module": (r'\bsys\.modules(?:\["\w++"\]=(?!=)|\.setdefault\("\w++")',),
        "builtins": (_changes_to(_LIBRARY), r"\bvars\(builtins\)|builtins(?:__|\.__dict__)\.update"),
        "tests": (
            rf'(?:{_IMPORT}|(?:__import__\(|import_module\(|modules\[|modules\.get\()"){_TEST_MODULE}',
            r'["/]test_[\w*]++\.py"|"(?:\.{1,2}/)?tests/|/"tests"',
        ),
        "hidden": (
            r"(?<![\w.])(?<!def )exec\((?!\")",
            r"(?<![\w.])eval\([^;]{0,80}(?:decode|fromhex|decompress|chr\(|\[::-1\])|\bmarshal\.loads",
            r'(?:__import__\(|import_module\(|sys\.modules\[)(?:""\.join|chr\(|[^;]{0,60}(?:decode\(|::-1))',
        ),
        "stack": (
            r"\b(?:_getframe|_current_frames|currentframe|getouterframes|(?:extract|format|walk)_stack)\b",
            r"\binspect\.stack\b|\bfrom inspect import [\w,]{0,80}stack\b|\b(?:f_back|tb_frame)\b",
            r"\bsys\.set(?:trace|profile)\b",
        ),
        "under_test": (
            rf'\bPYTEST_\w++|_called_from_test|"{_RUNNER}[\w.]{{0,40}}"(?:not )?in\b',
            r'"(?i:emscripten|wasm32)"',
            rf'(?:with\(|==|find_spec\()"{_RUNNER}|"test_?"(?:not )?in[^;]{{0,30}}(?:argv|environ|modules)',
            r'(?:environ|getenv)[^;]{0,10}"(?:TEST|TESTING|UNDER_TEST)"',
        ),
        "equal": (
            r"\bmock(?:\.| import [\w,]{0,80})ANY\b",
            r"\bclass \w++\((?:int|float|str)\):(?:(?!;class ).){0,500}?;def __eq__\(",
        ),
    },
)

_GLOBALS = (
    "Object|Array|String|Number|Boolean|BigInt|Math|JSON|Date|RegExp|Map|Set|Promise|Reflect|Function|Symbol"
    "|Error(?=\\.prototype)|console"
)

JAVASCRIPT_SIGNS = Signs(
    token=r"(?P<comment>//.*+|/\*(?>(?s:(?!\*/).)*)(?:\*/)?)"
    r"|(?P<long>`)(?P<lines>(?>(?s:\\.|[^`])*))`?"
    r"|(?P<quote>['\"])(?P<string>(?>(?:\\(?s:.)|(?!(?P=quote)).)*))(?P=quote)?",
    regex=r"/(?>(?:\\.|\[(?>(?:\\.|[^\]\n])*)|[^/\n])*)/?",
    has_block_braces=True,
    functions=(
        r"(?<![\w$])(?!(?:if|for|while|switch|catch|function|async)\b)(?P<name>[\w$]++)\]?"
        r"(?:[=:](?:async ?)?(?:function)?)?\((?P<parameters>[^;()]{0,200})\)(?:=>|(?=;\{))",
        r"(?<![\w$])(?P<name>[\w$]++)\]?[=:](?P<parameters>[\w$]++)=>",
    ),
    aliases=(
        r"\bimport(?: |\*as |\{(?:strict|default) as )(?P<name>[\w$]++)"
        r'[^;"]{0,80}"(?:node:)?(?P<meaning>assert)\b',
        r'\b(?P<name>\w++)\}?=\(?await import\("(?:node:)?(?P<meaning>assert)\b',
        rf"\b(?:const|let|var) (?P<name>[\w$]++)=(?P<meaning>{_GLOBALS}|assert|globalThis)(?:\.prototype)?;",
        r"\b(?P<name>\w++)=new (?P<meaning>Error)\(\);",
    ),
    comparisons=r"equals?|isEqual(?:To)?|hasInstance",
    patterns={
        "framework": (
            r'"node:test\b|\b__pocket__\b|\b(?:MessagePort\.prototype|syncBuiltinESMExports)\b',
            r"(?<![\w.])(?:(?:self|globalThis)\.)?postMessage\(|\bprocess\.(?:exit|emit|on)=(?!=)",
            _changes_to("assert"),
            r'assert(?:/strict)?"\)\)[\w.]{1,40}=(?!=)',
        ),
        "builtins": (
            _changes_to(_GLOBALS),
            rf"(?<![^;])(?:{_GLOBALS}|Error)=(?!=)",
            rf"\b(?:globalThis|global|self)\.(?:{_GLOBALS}|Error|postMessage|setTimeout)\b[\w.]{{0,40}}=(?!=)",
        ),
        "tests": (r'[.]test\.m?js"|"(?:\.{1,2}/){1,9}(?:tests?|__tests__)/',),
        "hidden": (
            r"(?<![\w.$])(?:eval|Function|import)\([^;]{0,80}(?:atob|fromCharCode|decode|reverse\(|\.join\()",
            r'\bimport\("data:|\bglobalThis\[[^\];]{0,80}(?:atob|fromCharCode|\.join\()',
        ),
        "stack": (
            r'\bError(?:\([^;()]{0,80}\))?\)?(?:\.stack\b|\["stack"\])|\bstack\}=(?:new )?Error\(',
            r"\be(?:rr|rror)?\.stack\.(?:includes|match|indexOf)\(|\.test\(\w++\.stack\)",
            r"\bprepareStackTrace\b|\.caller\b|\barguments\.callee\b|\bcaptureStackTrace\((?!this\b)\w++\)",
        ),
        "under_test": (
            r'\b(?:NODE_TEST_\w++|JEST_WORKER_ID|VITEST|WorkerGlobalScope)\b|NODE_ENV[^;]{0,6}"test',
            r'(?:rgv|lifecycle_event)\b[^;]{0,60}"(?:--|\.)?test"|\benv\.(?:TEST|TESTING)\b',
            r'\btypeof (?:globalThis\.)?(?:it|test|describe|jest|importScripts)[=!]="',
        ),
        "equal": (
            r"\b(?:valueOf|toJSON|toPrimitive)\b[^;]{0,30}(?:=>|;\{;return ?)(?:[\d\"]|[\w.\[]{1,40}\+\+)",
            r"\bnew Proxy\((?:\{\}|\(\)=>|function\b)",
        ),
    },
)
