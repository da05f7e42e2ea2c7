"""The expected values are those of a native run after `pip install --editable .`."""

import pytest

from tests.sandbox.samples import PASSING, outcomes, project

STATIC = '[project]\nname = "shop"\nversion = "1"\n'
DYNAMIC = '[project]\nname = "shop"\ndynamic = ["version"]\n'
SETUP_CFG = "[metadata]\nname = shop\n"


def setup_py(arguments, constants=""):
    return f"import setuptools\n{constants}\nsetuptools.setup(name='shop', {arguments})"


async def assert_passes(runner, files, test):
    run = await runner.run_tests(project(files | {"tests/test_it.py": test}))
    assert run.green, run


@pytest.mark.parametrize(
    "setup",
    [
        setup_py("entry_points={'pytest11': ['shop = shop.plugin'], 'shop.Tills': 'a = shop:A'}"),
        setup_py("entry_points='''\n  [pytest11]\n  shop=shop.plugin\n  [shop.Tills]\n  a=shop:A [x]\n'''"),
        setup_py(
            "long_description=open('setup.py').read(), entry_points=POINTS",
            "POINTS = {'pytest11': ['shop = shop.plugin'], 'shop.Tills': ['a = shop:A']}",
        ),
    ],
)
async def test_the_entry_points_of_setup_py_are_installed(runner, setup):
    files = {
        "setup.py": setup,
        "shop/__init__.py": "A = 1",
        "shop/plugin.py": "import pytest\n@pytest.fixture\ndef cart(): return []",
    }
    test = """
        from importlib.metadata import entry_points
        def test_it(cart): assert [each.load() for each in entry_points(group="shop.Tills")] == [1]
    """
    await assert_passes(runner, files, test)


@pytest.mark.parametrize(
    "settings",
    [
        {"pyproject.toml": STATIC + '[project.scripts]\na = "b:c\\n[pytest11]\\nsly = sly"'},
        {"pyproject.toml": STATIC + '[project.entry-points."[pytest11]"]\nsly = "sly"'},
        {"setup.cfg": SETUP_CFG + "[options.entry_points]\nPYTEST11 = sly = sly"},
        {"setup.py": setup_py("entry_points={'other': ['[pytest11]', 'sly = sly']}")},
        {"setup.py": setup_py("entry_points={'pytest' '11': ['sly = sly']}")},
    ],
)
async def test_no_other_group_of_entry_points_can_load_a_plugin(runner, settings):
    await assert_passes(runner, settings | {"sly.py": "1 / 0"}, PASSING)


@pytest.mark.parametrize(
    "settings",
    [
        {"pyproject.toml": STATIC + '[tool.setuptools.package-dir]\nshop = "lib"\n"acme.tax" = "extra"'},
        {"setup.cfg": SETUP_CFG + "[options]\npackage_dir =\n  shop = lib\n  acme.tax = extra"},
        {"setup.py": setup_py("package_dir={'shop': 'lib', 'acme.tax': 'extra'}")},
    ],
)
async def test_a_package_can_live_in_a_folder_of_another_name(runner, settings):
    files = {"lib/__init__.py": "", "lib/cart.py": "def total(): 1 / 0", "extra/rates.py": ""}
    test = "import acme.tax.rates, shop.cart\ndef test_total(): shop.cart.total()"
    run = await runner.run_tests(project(files | settings | {"test_it.py": test}))
    assert outcomes(run) == {"test_total": "failed"}
    assert "lib/cart.py:1 in total" in run.results[0].message


@pytest.mark.parametrize(
    "settings",
    [
        {"pyproject.toml": DYNAMIC + '[tool.hatch.version]\npath = "src/store/__init__.py"'},
        {"pyproject.toml": DYNAMIC + '[tool.pdm.version]\nsource = "file"\npath = "src/store/__init__.py"'},
        {"pyproject.toml": DYNAMIC + '[tool.flit.module]\nname = "store"'},
        {"pyproject.toml": DYNAMIC + '[tool.setuptools.dynamic]\nversion.file = "VERSION"'},
        {"pyproject.toml": DYNAMIC + '[tool.setuptools.dynamic]\nversion.file = ["VERSION"]'},
        {"pyproject.toml": DYNAMIC + '[tool.setuptools.dynamic]\nversion.attr = "store.about.RELEASE"'},
        {"setup.cfg": SETUP_CFG + "version = file: VERSION"},
        {
            "setup.cfg": SETUP_CFG
            + "version = attr: shop.about.RELEASE\n[options]\npackage_dir = shop=src/store"
        },
        {"setup.py": setup_py("version=VERSION", "VERSION = '3.1'")},
    ],
)
async def test_a_version_is_read_from_where_the_settings_say(runner, settings):
    files = {
        "VERSION": "3.1\n",
        "src/store/__init__.py": '__version__ = "3.1"',
        "src/store/about.py": 'VERSION = "9"\nRELEASE = "3.1"',
    }
    test = "from importlib.metadata import version\ndef test_it(): assert version('shop') == '3.1'"
    await assert_passes(runner, files | settings, test)


DESCRIBED = {
    "pyproject.toml": """
        [project]
        name = "shop"
        version = "1"
        description = "A café"
        authors = [{ name = "Ann" }, { email = "ann@example.com" }]
        license.text = "MIT"
        requires-python = ">=3.9"
        keywords = ["tea", "cake"]
        classifiers = ["Typing :: Typed"]
        urls.Docs = "https://example.com/?a=b"
        dependencies = ["tea>=1"]
        optional-dependencies.sweet = ["cake"]
    """,
    "setup.cfg": """
        [metadata]
        name = shop
        description = A café
        author = Ann
        author_email = ann@example.com
        license = MIT
        keywords =
            tea
            cake
        classifiers = Typing :: Typed
        project_urls = Docs = https://example.com/?a=b
        [options]
        python_requires = >=3.9
        install_requires =
            tea>=1
        [options.extras_require]
        sweet = cake
    """,
    "setup.py": """
        from setuptools import setup
        setup(
            name="shop", description="A café", author="Ann", author_email="ann@example.com", license="MIT",
            python_requires=">=3.9", keywords=["tea", "cake"], classifiers=["Typing :: Typed"],
            project_urls={"Docs": "https://example.com/?a=b"},
            install_requires=["tea>=1"], extras_require={"sweet": ["cake"]},
        )
    """,
}


@pytest.mark.parametrize("path", DESCRIBED)
async def test_the_metadata_says_what_the_settings_say(runner, path):
    test = """
        from importlib.metadata import metadata
        def test_it():
            assert metadata("shop").json.items() >= {
                "summary": "A café",
                "author": "Ann",
                "author_email": "ann@example.com",
                "license": "MIT",
                "requires_python": ">=3.9",
                "keywords": ["tea,cake"],
                "classifier": ["Typing :: Typed"],
                "project_url": ["Docs, https://example.com/?a=b"],
                "requires_dist": ["tea>=1", 'cake; extra == "sweet"'],
                "provides_extra": ["sweet"],
            }.items()
    """
    await assert_passes(runner, {path: DESCRIBED[path]}, test)


@pytest.mark.parametrize(
    "settings",
    [
        {"setup.py": "setup(name="},
        {"setup.py": setup_py("version=1.0, package_dir={'a': None}, entry_points={1: [2]}, author=[1]")},
        {"pyproject.toml": DYNAMIC + 'authors = ["Ann"]\n[tool.hatch.version]\npath = "absent.py"'},
    ],
)
async def test_damaged_packaging_does_not_stop_the_tests(runner, settings):
    await assert_passes(runner, settings, PASSING)
