import threading
from contextlib import ExitStack

import httpx
import pytest
import uvicorn

from ecg2arff.models.model import load_model
from ecg2arff.web.app import make_app
from ecg2arff.web.limits import Limits
from ecg2arff.web.server import address_of, bound_socket


@pytest.fixture
def serving(trained):
    """Start a real server on loopback, with the model twice. Return a client of it."""
    with ExitStack() as stack:

        def start(token=None, **limits):
            listener = stack.enter_context(bound_socket("127.0.0.1", 0, token))
            listener.listen()
            app = make_app([load_model(trained.model)] * 2, Limits(**limits), token)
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
