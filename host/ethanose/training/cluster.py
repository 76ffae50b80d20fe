"""Running the searches on a Dask cluster."""

from collections.abc import Iterator
from contextlib import contextmanager

from joblib import parallel_config

from ethanose import __version__
from ethanose.errors import EthanoseError


@contextmanager
def dask_cluster(address: str, timeout_s: float = 10) -> Iterator[None]:
    """Send the block's joblib work to the scheduler at `address`, such as tcp://host:8786."""
    try:
        from distributed import Client
    except ImportError as error:
        raise EthanoseError("Dask is not installed; run: pip install '.[dask]'") from error
    try:
        client = Client(address, timeout=timeout_s)
    except (OSError, ValueError) as error:
        raise EthanoseError(
            f"{address}: no Dask scheduler answers; start `dask scheduler` and give its address, "
            "such as tcp://127.0.0.1:8786"
        ) from error
    with client:
        try:
            client.wait_for_workers(1, timeout=timeout_s)
        except TimeoutError as error:
            raise EthanoseError(
                f"{address}: the scheduler has no workers; start `dask worker {address}`"
            ) from error
        # A lambda travels by value, so it also runs on a worker that lacks this package.
        version = lambda: __import__("ethanose").__version__  # noqa: E731
        for worker, found in client.run(version, on_error="return").items():
            if found != __version__:
                raise EthanoseError(f"{worker}: this worker needs Ethanose {__version__} installed")
        with parallel_config(backend="dask"):
            yield
