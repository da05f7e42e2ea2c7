"""The main job and a timeout in Firefox and WebKitGTK, whose Debian builds Playwright cannot drive."""

import contextlib
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from selenium import webdriver
from selenium.common.exceptions import StaleElementReferenceException, TimeoutException
from selenium.webdriver import ActionChains
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait

from tests.e2e.driving import MAY_LEAVE
from tests.e2e.hosting import Host
from tests.e2e.test_single_file import refusals
from tests.package_index import PackageIndex, published_wheels
from tests.sweeps import some_of

pytestmark = pytest.mark.browsers

SEED_WITH_AN_ENDLESS_LOOP = 3
# WebKit's driver cannot pick a file.
PICK = """const files = new DataTransfer(), input = document.getElementById("open-project");
    files.items.add(new File([arguments[0]], "test_it.py"));
    input.files = files.files;
    input.dispatchEvent(new Event("change"));"""


def program(*names):
    found = next(filter(None, map(shutil.which, names)), None)
    return found or pytest.fail(f"{names[0]} is not on PATH. .ci/install can install it.")


@contextlib.contextmanager
def firefox(downloads):
    options = webdriver.FirefoxOptions()
    # As in a person's Firefox, each local file is an origin of its own. The driver would turn that off.
    options.set_preference("security.fileuri.strict_origin_policy", True)
    # Each page would optimise all of Python again, in the background. So would WebKit's.
    options.set_preference("javascript.options.wasm_optimizingjit", False)
    options.set_preference("dom.ipc.processPrelaunch.enabled", False)
    options.set_preference("browser.download.folderList", 2)
    options.set_preference("browser.download.dir", str(downloads))
    options.binary_location = program("firefox-esr", "firefox")
    options.add_argument("-headless")
    with webdriver.Firefox(options, webdriver.FirefoxService(program("geckodriver"))) as driver:
        yield driver


@contextlib.contextmanager
def webkit():
    """WebKitGTK has no headless mode, so it gets a virtual screen."""
    command = [program("Xvfb"), "-displayfd", "1", "-screen", "0", "1400x900x24"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as screen:
        try:
            env = os.environ | {"DISPLAY": f":{screen.stdout.readline().strip()}", "JSC_useOMGJIT": "false"}
            env["WEBKIT_DISABLE_COMPOSITING_MODE"] = "1"  # With no GPU, that takes a core.
            # On a busy machine, WebKitGTK 2.50 now and then crashes even a stock Pyodide, with "Out of bounds
            # memory access". That has not been seen where it never replaces code that is running.
            env |= {"JSC_useConcurrentJIT": "false", "JSC_useWasmIPIntLoopOSR": "false"}
            service = webdriver.WebKitGTKService(program("WebKitWebDriver"), env=env)
            with webdriver.WebKitGTK(webdriver.WebKitGTKOptions(), service) as driver:
                yield driver
        finally:
            screen.terminate()


@pytest.fixture(scope="module")
def downloads(tmp_path_factory):
    return tmp_path_factory.mktemp("downloads")


@pytest.fixture(scope="module")
def shared_firefox(downloads):
    """It takes seconds to start. Each test has an origin of its own in it, and so its own storage."""
    with firefox(downloads) as driver:
        yield driver


@pytest.fixture(params=["firefox", "webkit"])
def driver(request):
    if request.param == "webkit":
        with webkit() as driver:
            yield driver
    else:
        yield (driver := request.getfixturevalue("shared_firefox"))
        driver.get("about:blank")


@pytest.fixture
def site_url(site_folder):
    with Host(site_folder) as host:
        yield host.url


@pytest.fixture
def single_file(single_file, tmp_path):
    return Path(shutil.copytree(single_file.parent, tmp_path / single_file.parent.name), single_file.name)


def wait(driver, condition):
    waiting = WebDriverWait(driver, 90, 0.3, ignored_exceptions=[StaleElementReferenceException])
    try:
        return waiting.until(lambda _: condition())
    except TimeoutException:
        pytest.fail(f"The page stayed at:\n{driver.find_element(By.TAG_NAME, 'body').text}")


def named(driver, selector, name):
    def find():
        elements = driver.find_elements(By.CSS_SELECTOR, selector)
        return next((each for each in elements if each.is_displayed() and each.accessible_name == name), None)

    return wait(driver, find)


def count(driver):
    passing, total = re.search(
        r"(\d+) / (\d+) passing", named(driver, "[role=progressbar]", "Tests").text
    ).groups()
    return int(passing), int(total)


FORMS = [("firefox", "hosted"), ("firefox", "single file"), ("webkit", "single file"), ("webkit", "hosted")]


@pytest.mark.parametrize(("driver", "form"), some_of(FORMS, 2), indirect=["driver"])
def test_an_endless_loop_times_out_and_the_agent_turns_the_bar_green(driver, form, site_url, single_file):
    page_url = site_url if form == "hosted" else single_file.as_uri()
    driver.get(f"{page_url}?demo=python&seed={SEED_WITH_AN_ENDLESS_LOOP}&speed=fast")
    wait(driver, lambda: driver.find_elements(By.CSS_SELECTOR, "body[data-ready]"))
    passing, total = count(driver)
    assert 0 < passing < total
    assert re.search("timeout|timed out", named(driver, "section, [role=region]", "Test results").text, re.I)

    named(driver, "button", "Run").click()
    named(driver, "button", "Reject").click()
    named(driver, "input", "Auto-approve").click()
    named(driver, "section, [role=region]", "Run summary")
    assert count(driver) == (total, total)

    named(driver, "button", "Edit").click()
    wait(driver, lambda: driver.execute_script('return document.activeElement.matches(".editor")'))
    ActionChains(driver).send_keys("typed_by_hand(").perform()
    named(driver, "button", "Save").click()
    wait(driver, lambda: "typed_by_hand(" in driver.find_element(By.ID, "code").text)


# The test of a compiled package starts Firefox with no server.
@pytest.mark.parametrize("driver", some_of(["webkit", "firefox"], 2), indirect=True)
def test_the_page_starts_with_the_server_stopped(driver, published_folder):
    with Host(published_folder) as host:
        driver.get(host.url)
        wait(driver, lambda: driver.find_element(By.ID, "offline-status").text == "Offline ready")
    driver.get(f"{host.url}?demo=python")
    wait(driver, lambda: driver.find_elements(By.CSS_SELECTOR, "body[data-ready]"))
    passing, total = count(driver)
    assert 0 < passing < total


@pytest.mark.parametrize("driver", ["firefox"], indirect=True)
def test_the_single_file_runs_javascript_and_the_solver_and_exports(driver, single_file, downloads, tmp_path):
    driver.get(f"{single_file.as_uri()}?demo=javascript&speed=fast")
    wait(driver, lambda: driver.find_elements(By.CSS_SELECTOR, "body[data-ready]"))
    named(driver, "input", "Auto-approve").click()
    named(driver, "button", "Run").click()
    assert "Verified" in named(driver, "section, [role=region]", "Run summary").text
    named(driver, "button", "Export trace").click()
    saved = wait(driver, lambda: [path for path in downloads.glob("*.json") if path.stat().st_size])
    assert json.loads(saved[0].read_bytes())["version"] == 3
    assert "saves your settings and runs" in driver.find_element(By.ID, "offline-status").text
    wait(driver, lambda: driver.execute_script(f"return {MAY_LEAVE}"))
    driver.refresh()
    assert "Verified" in named(driver, "section, [role=region]", "Run summary").text

    (source := tmp_path / "ages.py").write_text("def is_adult(age):\n    return age > 18\n")
    (test := tmp_path / "test_ages.py").write_text(
        "from ages import is_adult\ndef test(): assert is_adult(18) and not is_adult(17)\n"
    )
    driver.find_element(By.ID, "open-project").send_keys(f"{source}\n{test}")
    named(driver, "button", "Use the Solver").click()
    named(driver, "button", "Run").click()
    named(driver, "button", "Approve").click()
    wait(driver, lambda: count(driver) == (1, 1))


def test_project_code_in_the_single_file_reaches_no_network_storage_or_file(driver, single_file, tmp_path):
    (neighbour := tmp_path / "neighbour.js").write_text("")
    with Host(tmp_path) as host:
        driver.get(single_file.as_uri())
        wait(driver, lambda: driver.find_elements(By.CSS_SELECTOR, "body[data-ready]"))
        driver.execute_script(PICK, refusals(f"{host.url}neighbour.js", neighbour.as_uri()))
        wait(driver, lambda: "5 / 5 passing" in driver.page_source)
    assert host.sent == []


def test_a_page_opened_from_disk_names_a_server_command(driver, site_folder):
    driver.get((site_folder / "index.html").as_uri())
    assert "python3 -m http.server" in driver.find_element(By.ID, "loading-text").text


def test_threads_processes_time_zones_and_endless_recursion_are_as_at_home_or_name_a_browser(
    driver, site_url
):
    source = """import concurrent.futures, functools, os, threading, time, pytest
def test_pool(): assert concurrent.futures.ThreadPoolExecutor().submit(abs, -1).result() == 1
def test_zone(): os.environ["TZ"] = "Asia/Tokyo"; time.tzset(); assert time.localtime(0).tm_hour == 9
def test_child(): assert os.popen("python -c 'print(6 * 7)'").read().strip() == "42"
def test_meeting(): threading.Thread(target=(barrier := threading.Barrier(2)).wait).start(); barrier.wait()
def forever(): functools.partial(forever)()
def test_recursion(): pytest.raises(RecursionError, forever)
"""
    driver.get(site_url)
    wait(driver, lambda: driver.find_elements(By.CSS_SELECTOR, "body[data-ready]"))
    driver.execute_script(PICK, source)
    wait(driver, lambda: "Threads took turns" in driver.page_source)
    if driver.execute_script("return 'promising' in WebAssembly"):
        wait(driver, lambda: "5 / 5 passing" in driver.page_source)
    else:  # WebKitGTK 2.50 has no JSPI.
        wait(driver, lambda: "4 / 5 passing" in driver.page_source)
        wait(driver, lambda: "Chrome, Edge or Firefox would run this test" in driver.page_source)


@pytest.mark.parametrize("driver", some_of(["firefox", "webkit"], 2), indirect=True)
def test_a_compiled_package_is_installed_and_then_works_with_no_server(driver, published_folder):
    def press(*names):
        for name in names:
            named(driver, "button", name).click()

    with Host(published_folder) as host, PackageIndex(*published_wheels("numpy==2.6.0rc1")) as index:
        driver.get(host.url)
        wait(driver, lambda: driver.find_element(By.ID, "offline-status").text == "Offline ready")
        driver.execute_script(PICK, "def test(): import numpy; assert numpy.arange(4).sum() == 6")
        wait(driver, lambda: "0 / 1 passing" in driver.page_source)
        # On two cores, WebKit's first import of numpy can outlast the default timeout.
        press("File", "Project")
        timeout = named(driver, "input", "Timeout in seconds")
        timeout.clear()
        timeout.send_keys("60")
        press("Apply and test")
        wait(driver, lambda: not driver.find_element(By.ID, "stop").is_enabled())
        press("File", "Project", "Dependencies")
        named(driver, "input", "Add a requirement").send_keys("numpy")
        named(driver, "input", "Index URL").send_keys(index.url)
        press("Install and test")
        wait(driver, lambda: "1 / 1 passing" in driver.page_source)
    wait(driver, lambda: driver.execute_script(f"return {MAY_LEAVE}"))
    # Firefox's driver would go past the service worker.
    driver.execute_script("delete document.body.dataset.ready; location.reload()")
    wait(driver, lambda: driver.find_elements(By.CSS_SELECTOR, "body[data-ready]"))
    press("File", "Project")
    assert named(driver, "input", "Timeout in seconds").get_property("value") == "60"
    press("Apply and test")
    wait(driver, lambda: not driver.find_element(By.ID, "stop").is_enabled())
    assert count(driver) == (1, 1)
