"""A DataLoader that keeps the pipeline working ahead."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator
from typing import Any

from stoker.errors import InvalidType
from stoker.plugin.pytorch._tensors import torch
from stoker.plugin.pytorch.experimental.proxy._server import DALIServer, collect_runs, queue_depth, submit_runs


class DataLoader(torch.utils.data.DataLoader):
    """PyTorch's DataLoader, with the server's outputs in place of the references. The other arguments are PyTorch's."""

    def __init__(self, dali_server: DALIServer, *args: Any, **kwargs: Any) -> None:
        if not isinstance(dali_server, DALIServer):
            raise InvalidType(f"The proxy's DataLoader takes a DALIServer first, not {dali_server!r:.60}.")
        super().__init__(*args, **kwargs)
        self.dali_server = dali_server

    def __iter__(self) -> _ProxyEpoch:
        return _ProxyEpoch(self, super().__iter__())

    def ensure_server_listening(self) -> None:
        """Starts the server, as the first batch would."""
        self.dali_server.start_thread()


class _ProxyEpoch:
    """Not a generator, so that it can go on after an error. Each error is raised in its batch's turn."""

    def __init__(self, loader: DataLoader, batches: Iterator[Any]) -> None:
        self._loader, self._server, self._batches = loader, loader.dali_server, batches
        self._depth = queue_depth(self._server)
        self._ahead: deque[Any] = deque()
        self._has_ended = False

    def __iter__(self) -> _ProxyEpoch:
        return self

    def __len__(self) -> int:
        return len(self._loader)

    def __next__(self) -> Any:
        while len(self._ahead) <= self._depth and not self._has_ended:
            try:
                self._ahead.append(submit_runs(self._server, next(self._batches)))
            except StopIteration:
                self._has_ended = True
            except Exception as error:
                self._ahead.append(error)
                break
        if not self._ahead:
            raise StopIteration
        if isinstance(batch := self._ahead.popleft(), Exception):
            raise batch
        return collect_runs(self._server, batch)
