import base64
import io
import os
import signal
import socket
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import numpy as np
import pytest
from PIL import Image

from ecg2arff import extract, predict, train
from tests.builders import encoded
from tests.commands.test_program import PROGRAM, wait_until
from tests.hearts import heart, write_wfdb
from tests.trained import HOSTILE


def upload(client, data, **options):
    return client.post("/predict", files={"file": ("sheet.jpg", data)}, **options)


def test_it_answers_as_predict_does_and_shows_what_the_net_saw(serving, trained, scan):
    client, path = serving(), trained.folder / "train/1-0.jpg"
    first, second = upload(client, scan).json()["predictions"]
    (expected,) = predict(trained.model, path)
    assert first == second
    assert (first["label"], first["path"]) == (HOSTILE, "sheet.jpg")
    assert first["probabilities"] == pytest.approx(expected.probabilities, abs=1e-4)
    assert np.shape(first["regions"]) == (4, 4)
    extract(path, "lenet", preview="seen")
    shown = Image.open(io.BytesIO(base64.b64decode(first["picture"].partition(",")[2])))
    assert shown.tobytes() == Image.open("seen/1-0.jpg.png").tobytes()
    assert client.get("/health").json() == {"status": "ok"}
    described = client.get("/openapi.json").json()["paths"]["/predict"]["post"]
    assert "multipart/form-data" in described["requestBody"]["content"]
    assert client.get("/docs").status_code == 404


def test_a_signal_file_gets_its_measurements_and_a_wfdb_record_needs_both_files(serving):
    for seed in range(12):
        write_wfdb(
            f"set/{seed % 2}/r{seed}", heart(55 + seed + 40 * (seed % 2), qt=0.36, seed=seed)
        )
    train(extract("set", "clinical"), folds=2, repeats=1, jobs=1).model.write(Path("m.safetensors"))
    client = serving(model="m.safetensors")
    parts = [
        ("file", (path.name, path.read_bytes())) for path in sorted(Path("set/0").glob("r0.*"))
    ]
    report, _ = client.post("/predict", files=parts).json()["predictions"]
    assert (report["label"], report["measurements"]["Rate"]) == ("0", "55 bpm")
    assert "choose both files" in client.post("/predict", files=parts[1:]).json()["detail"]
    other = Path("set/1/r1.dat").read_bytes()
    for name, cause in (("r1.dat", "has another name"), ("r0.dat", "belongs to another record")):
        answer = client.post("/predict", files=[parts[1], ("file", (name, other))])
        assert (answer.status_code, cause in answer.json()["detail"]) == (422, True)
    report, _ = upload(client, encoded(Image.new("L", (900, 600), "white"))).json()["predictions"]
    assert (report["status"], report["measurements"]) == ("not_ecg", None)


def test_an_upload_never_reaches_the_disk(serving, trained, monkeypatch):
    large = encoded(Image.open(trained.new / "0-14.jpg"), "BMP")
    assert len(large) > 2**21
    client, before = serving(), set(Path(os.environ["ECG2ARFF_CACHE"]).rglob("*"))
    monkeypatch.delattr(tempfile, "TemporaryFile")
    assert upload(client, large).status_code == 200
    assert set(Path(os.environ["ECG2ARFF_CACHE"]).rglob("*")) == before
    assert not list(Path().iterdir())


def test_bad_uploads_among_good_ones_get_their_reasons(serving, scan):
    client = serving(megabytes=1, megapixels=2)
    cases = [
        (scan, 200, HOSTILE),
        (b"", 422, "empty file"),
        (b"%PDF-1.4 cut", 422, "damaged"),
        (scan[:20_000], 422, "damaged"),
        (encoded(Image.new("1", (2000, 1001))), 413, "2 megapixels"),
        (bytes(1_000_001), 413, "1 MB"),
        (bytes(5_000_000), 413, "1 MB"),
    ] * 3
    with ThreadPoolExecutor(len(cases)) as clients:
        responses = list(clients.map(lambda case: upload(client, case[0]), cases))
    for (_, status, words), response in zip(cases, responses, strict=True):
        assert (response.status_code, words in response.text) == (status, True)


def test_requests_that_are_no_upload(serving, scan):
    client, form = serving(megabytes=1), {"Content-Type": "multipart/form-data; boundary=b"}
    start = b'--b\r\nContent-Disposition: form-data; name="file"; filename="a"\r\n\r\n'
    unannounced = iter([start, *[bytes(100_000)] * 20])
    assert client.post("/predict", content=unannounced, headers=form).status_code == 413
    assert client.post("/predict", content=scan).status_code == 415
    assert client.post("/predict", content=b"rubbish", headers=form).status_code == 400
    assert client.post("/predict", files={"file": (None, "text")}).status_code == 400
    assert client.post("/predict", files=[("file", scan), ("file", scan)]).status_code == 400


def stalled_upload(client):
    connection = socket.create_connection(("127.0.0.1", client.base_url.port))
    connection.sendall(
        b"POST /predict HTTP/1.1\r\nHost: localhost\r\nContent-Length: 99\r\nExpect: 100-continue"
        b"\r\nContent-Type: multipart/form-data; boundary=b\r\n\r\n"
    )
    return connection


def test_a_full_queue_refuses_until_a_client_leaves(serving):
    client = serving(queue=1)
    with stalled_upload(client) as stalled:
        assert b" 100 " in stalled.recv(100)
        refusal = upload(client, b"")
        assert (refusal.status_code, "Retry-After" in refusal.headers) == (503, True)
    wait_until(lambda: upload(client, b"").status_code == 422)


def test_a_stalled_upload_is_given_up(serving):
    with stalled_upload(serving(upload_seconds=0.2)) as stalled, stalled.makefile("rb") as lines:
        final = next(line for line in lines if line.startswith(b"HTTP") and b" 100 " not in line)
    assert b" 408 " in final


def test_a_token_guards_every_answer(serving, scan):
    client = serving("right-token")
    for header in ({}, {"Authorization": "Bearer wrong"}, {"Authorization": b"Bearer \xe9"}):
        assert upload(client, scan, headers=header).status_code == 401
        assert client.get("/models", headers=header).status_code == 401
    assert upload(client, scan, headers={"Authorization": "Bearer right-token"}).status_code == 200


def test_without_a_token_other_sites_are_refused(serving, scan):
    client = serving()
    for header in ({"Origin": "https://example.org"}, {"Host": "example.org"}):
        assert upload(client, scan, headers=header).status_code == 403
    assert client.get("/models", headers={"Host": "[::1]:80"}).status_code == 200


def test_what_the_command_refuses(trained, refused):
    assert "needs a token" in refused("serve", trained.model, "--host", "0.0.0.0")
    assert "without spaces" in refused("serve", trained.model, "--token", "a b")
    assert "--max-megapixels" in refused("serve", trained.model, "--max-megapixels", 81)
    assert "not a whole model" in refused("serve", trained.arff, "--port", 0)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "cannot listen" in refused("serve", trained.model, "--port", taken.getsockname()[1])


def test_the_program_serves_on_loopback_and_stops_quietly(trained, scan):
    command = [*PROGRAM, "serve", trained.model, "--port", "0"]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as server:
        try:
            url = server.stdout.readline().split()[-1]
            assert url.startswith("http://127.0.0.1:")
            with httpx.Client(base_url=url, timeout=120, trust_env=False) as client:
                assert upload(client, scan).status_code == 200
            server.send_signal(signal.SIGINT)
            wait_until(lambda: server.poll() is not None)
        finally:
            server.kill()
        assert (server.returncode, len(server.stderr.readlines())) == (0, 1)


def test_covariates_come_as_fields_of_the_form(serving, aged, scan):
    client = serving(model=aged)
    assert client.get("/models").json()[0]["covariates"] == [
        {"name": "age", "values": [], "required": True},
        {"name": "<b>sex", "values": ["F", "M"], "required": True},
    ]
    for age, status, label in (
        ("80", "finding", "yes"),
        ("30,5", "finding", "no"),
        ("", "incomplete", None),
    ):
        answer = client.post("/predict", files={"file": scan}, data={"age": age, "<b>sex": "m"})
        report = answer.json()["predictions"][0]
        assert (report["status"], report["label"]) == (status, label)
