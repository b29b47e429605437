"""Time warm requests to `serve`, then watch its memory under rounds of 20 clients at once.

python -m benchmarks.serve_load SHEET MODEL...
"""

import io
import statistics
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import psutil
from PIL import Image

from benchmarks.photos import photograph
from ecg2arff.recordings.picture_files import load_image

CLIENTS, ROUNDS, TIMINGS = 20, 10, 9


def bad_uploads(photo: bytes) -> list[bytes]:
    bomb = io.BytesIO()
    Image.new("1", (12_000, 12_000)).save(bomb, "PNG")
    return [b"", b"not a picture", photo[: len(photo) // 2], bomb.getvalue(), bytes(30_000_000)]


def main(sheet: str, *models: str) -> None:
    scan = Path(sheet).read_bytes()
    small, large = (photograph(load_image(scan), 1, size=(4 * n, 3 * n))[0] for n in (500, 1000))
    command = ["ecg2arff", "serve", *models, "--port", "0"]
    with psutil.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        url = f"{server.stdout.readline().split()[-1]}/predict"
        client = httpx.Client(timeout=120, trust_env=False)

        def send(data: bytes) -> int:
            return client.post(url, files={"file": ("sheet.jpg", data)}).status_code

        try:
            for name, data in {"scan": scan, "3 MP photo": small, "12 MP photo": large}.items():
                seconds = []
                for _ in range(TIMINGS):
                    started = time.perf_counter()
                    assert send(data) == 200
                    seconds.append(time.perf_counter() - started)
                print(f"{name}: median {statistics.median(seconds):.2f} s, most {max(seconds):.2f}")
            uploads = [*bad_uploads(small), *[scan, small, large] * CLIENTS][:CLIENTS]
            with ThreadPoolExecutor(CLIENTS) as clients:
                for number in range(1, ROUNDS + 1):
                    started = time.perf_counter()
                    statuses = dict(sorted(Counter(clients.map(send, uploads)).items()))
                    print(
                        f"round {number}: {statuses} in {time.perf_counter() - started:.0f} s, "
                        f"then {server.memory_info().rss / 1e6:,.0f} MB"
                    )
        finally:
            server.terminate()


if __name__ == "__main__":
    main(*sys.argv[1:])
