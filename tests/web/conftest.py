import json
import shutil
from dataclasses import replace
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from web.shelving import CHROMIUM_FLAGS, shelve

from quiparle import formats
from quiparle.core.result import Event, renamed
from quiparle.web.server import serve

SAMPLE = Path(__file__).parents[2] / "samples" / "interview.opus"


@pytest.fixture(scope="session")
def sample():
    return SAMPLE


@pytest.fixture(scope="session")
def interview():
    """The sample's reference: Ada hosts, the baker and the miller have no name, and there is a jingle."""
    (result,) = formats.read(SAMPLE.with_suffix(".stm"))
    result = renamed(result, {"host": "Ada", "baker": "", "miller": ""})
    return replace(result, recording=replace(result.recording, duration=60), events=(Event(0, 3, "music"),))


@pytest.fixture
def indexed(interview):
    """Ada is V00001, the baker V00002 and the miller V00003."""
    return shelve(SAMPLE, interview)


@pytest.fixture(scope="session")
def server():
    """It has no library of its own, so it follows each test's QUIPARLE_LIBRARY."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("QUIPARLE_LIBRARY", str(SAMPLE.with_name("absent.db")))
        running = serve()
    with running:
        yield running


@pytest.fixture
def ask(server):
    address = urlsplit(server.url)

    def ask(path, body=None, *, query=address.query, **headers):
        connection = HTTPConnection(address.netloc, timeout=30)
        data = body if body is None or isinstance(body, bytes) else json.dumps(body)
        connection.request(
            "GET" if body is None else "POST", f"{path}{'&' if '?' in path else '?'}{query}", data, headers
        )
        response = connection.getresponse()
        response.body = response.read()
        connection.close()
        return response

    return ask


@pytest.fixture(scope="session")
def chromium():
    program = shutil.which("chromium") or pytest.skip("needs chromium on PATH")
    driver = pytest.importorskip("playwright.sync_api")
    driver.expect.set_options(timeout=20_000)
    with driver.sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=CHROMIUM_FLAGS)
        yield browser
        browser.close()


@pytest.fixture
def page(chromium, server):
    """A tab that fails its test on any script error, broken policy, or request to the outside."""
    page, faults = chromium.new_page(viewport={"width": 1100, "height": 560}), []
    own = "blob:", "data:", "file:", server.url.partition("?")[0]
    page.on("pageerror", faults.append)
    page.on("console", lambda line: "Policy" in line.text and faults.append(line.text))
    page.on("request", lambda request: request.url.startswith(own) or faults.append(request.url))
    page.set_default_timeout(20_000)
    yield page
    page.close()
    assert not faults


@pytest.fixture
def played_from(page):
    """Waits until the page has played some sound, and gives the time from which it did."""
    page.add_init_script(
        """const play = Audio.prototype.play;
        Audio.prototype.play = function () {
          this.from = this.currentTime;
          return play.call(this);
        };"""
    )
    script = """async (audio) => {
      for (let tries = 0; tries < 1000; tries++) {
        if (audio.currentTime > audio.from + 0.05) return audio.from;
        await new Promise((resolve) => setTimeout(resolve, 20));
      }
    }"""
    return lambda: page.locator("audio").evaluate(script)
