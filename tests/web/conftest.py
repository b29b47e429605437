import threading
from contextlib import ExitStack
from pathlib import Path

import httpx
import numpy as np
import pandas as pd
import pytest
import uvicorn

from ecg2arff import extract, train
from ecg2arff.models.model import load_models
from ecg2arff.web.app import make_app
from ecg2arff.web.limits import Limits
from ecg2arff.web.server import address_of, bound_socket


@pytest.fixture
def serving(trained):
    """Start a real server on loopback, with the model twice. Return a client of it."""
    with ExitStack() as stack:

        def start(token=None, model=None, **limits):
            listener = stack.enter_context(bound_socket("127.0.0.1", 0, token))
            listener.listen()
            app = make_app(load_models([model or trained.model]) * 2, Limits(**limits), token)
            server = uvicorn.Server(uvicorn.Config(app, log_config=None, timeout_keep_alive=120))
            thread = threading.Thread(target=server.run, args=([listener],))
            thread.start()
            stack.callback(thread.join)
            stack.callback(setattr, server, "should_exit", True)
            client = httpx.Client(base_url=address_of(listener), timeout=120, trust_env=False)
            return stack.enter_context(client)

        yield start


@pytest.fixture
def scan(trained):
    return (trained.folder / "train/1-0.jpg").read_bytes()


@pytest.fixture
def aged(trained):
    """A model to which anyone over 55 is a yes."""
    names = [origin.path for origin in trained.table.origins if origin.path[0] != "2"]
    ages = np.random.default_rng(0).permutation(np.linspace(20, 90, len(names)))
    sheet = pd.DataFrame({"path": names, "age": ages, "<b>sex": ["F", "M"] * (len(names) // 2)})
    sheet["dx"] = np.where(ages > 55, "MI", "normal")
    paths = [trained.folder / "train" / name for name in names]
    table = extract(paths, "lenet", labels=sheet, target="dx=MI", covariates="age,<b>sex")
    model = train(table, select="su", top=1, folds=2, repeats=1, jobs=1).model
    model.write(Path("aged.safetensors"))
    return "aged.safetensors"
