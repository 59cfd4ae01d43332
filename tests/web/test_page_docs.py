"""The examples in docs/page.md."""

import shutil
from urllib.request import ProxyHandler, build_opener

from manual import commands, run_python

from quiparle.cli import main
from quiparle.web.server import Server


def test_the_examples_run(sample, tmp_path, monkeypatch):
    fetched = []

    def listen(server):
        with build_opener(ProxyHandler({})).open(server.url.replace("/?", "/sound/1?")) as response:
            fetched.append(response.read())

    shutil.copytree(sample.parent, tmp_path / "samples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("QUIPARLE_VOICE_MODEL", "gmm")
    monkeypatch.setattr(Server, "wait", listen)
    for words in commands("docs/page.md"):
        assert main(words) == 0
    run_python("docs/page.md")
    assert fetched == [sample.read_bytes()] * 2
    sizes = {report.name: report.stat().st_size for report in tmp_path.glob("*.html")}
    assert len(sizes) == 3 and min(sizes.values()) > 200_000, "each holds a minute of sound"
