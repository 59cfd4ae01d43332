"""The examples in docs/page.md."""

import re
import shlex
import shutil
from urllib.request import ProxyHandler, build_opener

from quiparle.cli import main
from quiparle.web.server import Server


def test_the_examples_run(sample, tmp_path, monkeypatch):
    text, fetched = (sample.parents[1] / "docs" / "page.md").read_text("utf-8"), []

    def listen(server):
        with build_opener(ProxyHandler({})).open(server.url.replace("/?", "/sound/1?")) as response:
            fetched.append(response.read())

    shutil.copytree(sample.parent, tmp_path / "samples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("QUIPARLE_VOICE_MODEL", "gmm")
    monkeypatch.setattr(Server, "wait", listen)
    for command in re.findall(r"(?m)^quiparle (.*)", text):
        assert main(shlex.split(command, comments=True)) == 0
    exec(re.search(r"(?s)```python\n(.*?)```", text)[1], {})
    assert fetched == [sample.read_bytes()] * 2
    sizes = {report.name: report.stat().st_size for report in tmp_path.glob("*.html")}
    assert len(sizes) == 3 and min(sizes.values()) > 200_000, "each holds a minute of sound"
