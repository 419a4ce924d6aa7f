"""Many runs at once, or one society over many workers, on Dask."""

from __future__ import annotations

import asyncio
import logging
import os
import sys
import weakref
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack
from itertools import product
from typing import Any, Self
from uuid import uuid4

from conation.logic.errors import ConationError, extra
from conation.society.shard import Shard
from conation.society.split import SplitSociety

with extra("cluster"):
    import dask
    import distributed
    import pandas
    from tqdm import tqdm

_LOOPBACK = "127.0.0.1"
_LOCAL = {
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
    "distributed.comm.timeouts.connect": "10s",
    "distributed.worker.profile.enabled": False,
    "distributed.admin.system-monitor.gil.enabled": False,
    "distributed.nanny.pre-spawn-environ": {"MALLOC_TRIM_THRESHOLD_": None, "PYTHONHASHSEED": None},
}


class Cluster:
    """So many worker processes on this machine, on loopback; or with an `address`, a Dask cluster that is running."""

    def __init__(self, workers: int | None = None, *, address: str | None = None) -> None:
        if workers is not None and (workers < 1 or address):
            raise ConationError("give 1 or more workers, or the address of a cluster, but not both")
        with ExitStack() as stack:
            try:
                self.client: Any = stack.enter_context(self._connected(address or self._local(workers, stack)))
                """The `distributed.Client`."""
            except OSError as error:
                raise ConationError(f"cannot reach the cluster at {address or _LOOPBACK}: {error}") from None
            self._stack = stack.pop_all()

    @staticmethod
    def _connected(target: Any) -> Any:
        return distributed.Client(target, set_as_default=False, direct_to_workers=True)

    @staticmethod
    def _local(workers: int | None, stack: ExitStack) -> Any:
        """With a host and TCP, Dask does not look for the machine's address by naming a public one.

        Its HTTP servers cannot be turned off, so they get loopback and no routes.
        """
        stack.enter_context(dask.config.set(_LOCAL))
        cluster = distributed.LocalCluster(
            n_workers=workers or os.cpu_count(),
            threads_per_worker=1,
            processes=True,
            host=_LOOPBACK,
            protocol="tcp://",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": f"{_LOOPBACK}:0"},
            memory_limit=0,
            silence_logs=logging.CRITICAL,
        )
        return stack.enter_context(cluster)

    def sweep(
        self, experiment: Callable[..., Any], /, seeds: Iterable[int] = (0,), **parameters: Iterable[Any]
    ) -> pandas.DataFrame:
        """Call `experiment(seed=..., ...)` for each seed and each combination of the parameters' values.

        It gives a dict, or several. The table has a row for each, which also has the parameters and the seed. A run
        whose worker dies is done again.
        """
        if "seed" in parameters:
            raise ConationError("give the seeds as `seeds=`")
        for name, values in {"seeds": seeds, **parameters}.items():
            if isinstance(values, str) or not isinstance(values, Iterable):
                raise ConationError(f"give a list of values for `{name}`, not {values!r}")
        runs = [
            dict(zip((*parameters, "seed"), values, strict=True)) for values in product(*parameters.values(), seeds)
        ]
        futures = {self.client.submit(_rows, experiment, run, pure=False): run for run in runs}
        for future in tqdm(
            distributed.as_completed(futures, loop=self.client.loop),
            total=len(runs),
            unit="run",
            disable=None,
            file=sys.stderr,
        ):
            try:
                future.result()
            except Exception as error:
                self.client.cancel(list(futures))
                raise ConationError(
                    f"the run with {futures[future]} failed: {type(error).__name__}: {error}"
                ) from error
        return pandas.DataFrame([row for future in futures for row in future.result()])

    def society(self, **options: Any) -> SplitSociety:
        """A society whose members are dealt out over the workers. It takes `Society`'s options, and a virtual clock."""
        return SplitSociety(_Workers(self.client), **options)

    def close(self) -> None:
        """Let go of the cluster, and stop it if it is our own."""
        self._stack.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def _rows(experiment: Callable[..., Any], run: dict[str, Any]) -> list[dict[str, Any]]:
    found = experiment(**run)
    rows = list(found) if isinstance(found, Iterable) and not isinstance(found, Mapping) else [found]
    if not all(isinstance(row, Mapping) for row in rows):
        raise ConationError(f"an experiment must give a dict or a list of them, not {found!r}")
    if clashing := [name for row in rows for name in run if row.get(name, run[name]) != run[name]]:
        raise ConationError(f"its result `{clashing[0]}` has the name of a parameter")
    return [{**run, **row} for row in rows]


class _Workers:
    """A shard lives in its worker's memory and is never made again, so a worker that restarts cannot go unnoticed."""

    def __init__(self, client: Any) -> None:
        self.client, self.key, self.fault = client, uuid4().hex, ""
        self.addresses = sorted(client.nthreads())
        self.count = len(self.addresses)
        if not self.count:
            raise ConationError("the cluster has no workers yet")

    def start(self, plan: dict[str, Any]) -> None:
        self.call("", [(plan, place, self.count) for place in range(self.count)])
        weakref.finalize(self, _release, self.client, self.key).atexit = False

    def call(self, method: str, arguments: Sequence[Sequence[Any]]) -> list[Any]:
        if self.fault or self.client.status != "running":
            raise ConationError(self.fault or "the cluster that held this society has been closed")
        self.fault = "this society was broken off in the middle of a round, and cannot go on"
        try:
            results = self.client.sync(self._gathered, method, arguments)
        except OSError as error:
            self.fault = f"a worker has died with part of the society, which cannot go on ({error})"
            raise ConationError(self.fault) from None
        self.fault = next((fault for fault, _ in results if fault), "")
        if self.fault:
            raise ConationError(self.fault)
        return [result for _, result in results]

    async def _gathered(self, method: str, arguments: Sequence[Sequence[Any]]) -> list[Any]:
        calls = [
            self.client.run(_on_worker, self.key, method, own, workers=[address])
            for address, own in zip(self.addresses, arguments, strict=True)
        ]
        return [reply[address] for address, reply in zip(self.addresses, await asyncio.gather(*calls), strict=True)]


_SHARDS: dict[str, Shard] = {}


async def _on_worker(key: str, method: str, arguments: Sequence[Any]) -> tuple[str, Any]:
    """An error or a result. The work is done in a thread, so that the worker goes on answering its scheduler."""
    try:
        if not method:
            _SHARDS[key] = await asyncio.to_thread(Shard, *arguments)
            return "", None
        if key not in _SHARDS:
            return "a worker has restarted and lost part of the society, which cannot go on", None
        return "", await asyncio.to_thread(getattr(_SHARDS[key], method), *arguments)
    except ConationError as error:
        return str(error), None


def _forget(key: str) -> None:
    _SHARDS.pop(key, None)


def _release(client: Any, key: str) -> None:
    if client.status == "running":
        client.loop.add_callback(lambda: client.run(_forget, key, on_error="ignore"))
