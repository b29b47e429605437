"""What differs between the CPU, CUDA and Apple's MPS."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from functools import cache

import torch

from ...errors import NetError
from ...runtime.run import AUTO, FULL, HALF, Hardware, worker_count

logger = logging.getLogger(__name__)

SMALLER_NET = "choose another --device or a smaller --net"

# Only CUDA's own allocator has an exception of its own.
_OUT_OF_MEMORY = (
    "out of memory",  # CUDA, MPS
    "can't allocate memory",  # the CPU, on Linux and macOS
    "not enough memory",  # the CPU, on Windows
    "bad_alloc",
    "bad allocation",
    "_ALLOC_FAILED",  # cuBLAS, cuDNN 8
    "_ALLOCATION_FAILED",  # cuDNN 9
    "unable to find an engine",  # cuDNN, without room for any algorithm's workspace
    "Unable to find a valid cuDNN algorithm",
)


def with_device_chosen(hardware: Hardware) -> Hardware:
    """Resolve 'auto' to the first of CUDA, MPS and the CPU that works; check any other name."""
    if hardware.device != AUTO:
        if reason := _why_unusable(hardware.device):
            raise NetError(f"device {hardware.device} cannot be used ({reason}); use --device auto")
        return hardware
    gpus = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available()}
    for gpu in filter(gpus.get, gpus):
        if not (reason := _why_unusable(gpu)):
            return replace(hardware, device=gpu)
        _warn_once(f"Not using {gpu}, on which this torch cannot run: {reason}")
    return replace(hardware, device="cpu")


def _why_unusable(device: str) -> str:
    """A card that torch has no kernels for still counts as available, and takes allocations."""
    try:
        with warnings.catch_warnings(action="ignore"):
            ones = torch.ones(1, 1, 3, 3, device=device)
            torch.nn.functional.conv2d(ones, ones).relu().item()
    except (RuntimeError, AssertionError) as error:
        return str(error).strip().partition("\n")[0].partition(". ")[0] or type(error).__name__
    return ""


@cache
def _warn_once(message: str) -> None:
    logger.warning("%s", message)


def memory_format(device: torch.device) -> torch.memory_format:
    """Channels last is faster, but on MPS most versions of torch crash or err with it."""
    return torch.contiguous_format if device.type == "mps" else torch.channels_last


def moved(net: torch.nn.Module, device: torch.device) -> torch.nn.Module:
    return net.to(device, memory_format=memory_format(device))


def half_type(hardware: Hardware) -> torch.dtype | None:
    """Return the type for autocast, or None for full precision."""
    if hardware.arithmetic.endswith(FULL):
        return None
    return torch.bfloat16 if hardware.device == "cpu" else torch.float16


def for_training(hardware: Hardware) -> Hardware:
    """Training scores as well in bfloat16, so auto takes it on a CPU that has it built in."""
    if hardware.device != "cpu" or hardware.precision != AUTO:
        return hardware
    from llvmlite.binding import get_host_cpu_features

    return (
        replace(hardware, precision=HALF) if get_host_cpu_features().get("avx512bf16") else hardware
    )


def in_full_precision() -> AbstractContextManager[None]:
    """Left alone, cuDNN cuts float32 to TensorFloat's ten bits."""
    return torch.backends.cudnn.flags(torch.backends.cudnn.enabled, allow_tf32=False)


@contextmanager
def using_cores(jobs: int | None) -> Iterator[None]:
    """Hold torch to --jobs, if given."""
    before = torch.get_num_threads()
    torch.set_num_threads(before if jobs is None else worker_count(jobs))
    try:
        yield
    finally:
        torch.set_num_threads(before)


def is_out_of_memory(error: Exception) -> bool:
    return isinstance(error, torch.OutOfMemoryError | MemoryError) or any(
        words in str(error) for words in _OUT_OF_MEMORY
    )


@contextmanager
def if_out_of_memory(device: torch.device | str, remedy: str) -> Iterator[None]:
    try:
        yield
    except (RuntimeError, MemoryError) as error:
        if not is_out_of_memory(error):
            raise
        raise NetError(f"{device} ran out of memory; {remedy}") from None
