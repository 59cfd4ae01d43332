"""A real scheduler and real worker processes, on loopback."""

import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from quiparle.api.indexing import index
from quiparle.core.errors import QuiparleError

dask = pytest.importorskip("dask")
distributed = pytest.importorskip("distributed")


def scheduler(**options):
    return distributed.LocalCluster(
        n_workers=0,
        host="127.0.0.1",
        scheduler_kwargs={"dashboard": False},
        dashboard_address="127.0.0.1:0",
        **options,
    )


def contents(path):
    with closing(sqlite3.connect(path)) as db:
        return list(db.iterdump())


def test_library_equals_a_local_one_though_a_worker_is_killed(record, tmp_path, library):
    for number in range(8):
        record(f"clips/{number}.wav", (6 * number, 6 * number + 12))
    (tmp_path / "clips" / "bad.wav").write_text("no sound")
    with scheduler() as cluster, distributed.Client(cluster, set_as_default=False) as client:
        options = "--nthreads 1 --no-nanny --no-dashboard --host 127.0.0.1 --dashboard-address 127.0.0.1:0"
        command = [sys.executable, "-m", "distributed.cli.dask_worker", cluster.scheduler_address]
        workers = [subprocess.Popen([*command, *options.split(), "--name", f"w{n}"]) for n in range(2)]
        busy_when_killed = []

        def kill_one(*_):
            if not busy_when_killed:
                states = {state.name: state for state in cluster.scheduler.workers.values()}
                busy_when_killed.append(len(states["w0"].processing))
                workers[0].kill()

        try:
            client.wait_for_workers(2, timeout=120)
            report = index(tmp_path / "clips", cluster=cluster.scheduler_address, progress=kill_one)
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()
    assert busy_when_killed[0] and report.added == 8 and len(report.failures) == 1
    index(tmp_path / "clips", library=tmp_path / "local.db")
    assert contents(library) == contents(tmp_path / "local.db")


def test_misspelt_address_is_one_line(record, cli):
    assert "unknown address scheme" in cli(
        "index", record("clip.wav", (0, 1)), "--cluster", "tpc://", status=1
    )


def test_tls_settings_are_honoured(record, tmp_path):
    pytest.importorskip("cryptography")
    clip, security = record("clip.wav", (0, 6)), distributed.Security.temporary()
    (certificate := tmp_path / "cert.pem").write_text(security.tls_client_cert)
    (key := tmp_path / "key.pem").write_text(security.tls_client_key)
    settings = {
        "tls.ca-file": str(certificate),
        "tls.client.cert": str(certificate),
        "tls.client.key": str(key),
    }
    with scheduler(security=security, protocol="tls://", processes=False, threads_per_worker=1) as cluster:
        cluster.scale(1)
        with pytest.raises(QuiparleError, match="TLS settings"):
            index(clip, cluster=cluster.scheduler_address)
        with dask.config.set({f"distributed.comm.{name}": value for name, value in settings.items()}):
            assert index(clip, cluster=cluster.scheduler_address).added == 1
