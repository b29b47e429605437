"""One image's bytes to its net inputs and facts: on threads ahead of a consumer, or anywhere."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple, TypeVar

import numpy as np

from ..errors import ImageError
from ..images.facts import Facts
from ..recipe import Recipe

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


class Encoded(NamedTuple):
    data: bytes
    page: int | None
    lacks_facts: bool


class Decoded(NamedTuple):
    inputs: list[np.ndarray]
    facts: Facts | None


def decode(recipes: Sequence[Recipe], image: Encoded) -> Decoded:
    from ..images.sheet import Sheet

    sheet = Sheet.find(image.data, image.page)
    inputs = [np.asarray(sheet.input_for(recipe)) for recipe in recipes]
    return Decoded(inputs, sheet.facts() if image.lacks_facts else None)


def or_its_error(
    function: Callable[[_Item], _Result], item: _Item | ImageError
) -> _Result | ImageError:
    """Pass on an unreadable image as a value, so that the others are still read."""
    try:
        return item if isinstance(item, ImageError) else function(item)
    except ImageError as error:
        return ImageError(str(error))  # without the traceback, which holds the picture


def ahead(
    function: Callable[[_Item], _Result],
    items: Iterable[_Item],
    threads: int,
    window: int,
    in_turns: bool = False,
) -> Iterator[_Result | ImageError]:
    """Map in order on threads, at most `window` items ahead of the consumer.

    `in_turns` does a whole window and then waits, for a consumer that needs the same cores.
    """
    pool = ThreadPoolExecutor(threads)
    try:
        running: deque[Future[_Result | ImageError]] = deque()
        for item in items:
            running.append(pool.submit(or_its_error, function, item))
            if in_turns and len(running) == window:
                yield from [running.popleft().result() for _ in range(window)]
            elif len(running) > window:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
