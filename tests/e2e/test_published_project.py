"""The whole journey, on a project that nobody here wrote: a bug in, a patch out."""

import shutil
import subprocess

import pytest
from playwright.async_api import expect

from pocket_agent.models.scripted import ScriptedModel, call
from tests.conformance.sdists import INFLECTION
from tests.e2e.driving import bar, downloaded, field, run_to_end, use_server, visit
from tests.models.provider_server import ProviderServer

pytestmark = [pytest.mark.conformance, pytest.mark.timeout(900)]

PATH, RIGHT, WRONG = "inflection/__init__.py", "in (11, 12, 13):", "in (11, 12):"


async def test_a_model_mends_a_planted_bug_and_git_applies_the_patch(page, site_url, tmp_path):
    root = INFLECTION.unpack(tmp_path / "source")
    published = (root / PATH).read_bytes()
    (root / PATH).write_bytes(published.replace(RIGHT.encode(), WRONG.encode()))
    passing = list(INFLECTION.run_natively(root, tmp_path / "before.json").values()).count("passed")
    assert passing < INFLECTION.tests
    archive = shutil.make_archive(tmp_path / "inflection", "gztar", root.parent)

    model = ScriptedModel(
        [
            call("run_tests"),
            call("read_file", path=PATH),
            call("propose_edit", path=PATH, find=WRONG, replace=RIGHT, reason="13th, not 13rd."),
            call("finish", summary="13 is an exception too."),
        ]
    )
    with ProviderServer(model, key="sk-test-key") as server:
        await visit(page, site_url)
        await field(page, "Open project").set_input_files(archive)
        await expect(bar(page)).to_contain_text(f"{passing} / 529 passing")
        await use_server(page, server)
        await expect(await run_to_end(page)).to_contain_text("Verified")
    await expect(bar(page)).to_contain_text("529 / 529 passing")

    subprocess.run(["git", "apply"], input=await downloaded(page, "Download patch"), cwd=root, check=True)
    assert (root / PATH).read_bytes() == published
    assert set(INFLECTION.run_natively(root, tmp_path / "after.json").values()) == {"passed"}
