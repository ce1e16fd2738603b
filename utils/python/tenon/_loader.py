"""Epochs: each row once, in an order that is computed and can be resumed."""

from __future__ import annotations

import copy
import ctypes
import operator
import sys
from collections.abc import Iterator, Mapping
from typing import Any, Literal, Union

import numpy as np
import numpy.typing as npt

from . import _native as native
from ._batch import Batch, schema_of
from ._dataset import Dataset
from ._errors import InvalidArgumentError, WrongTypeError, argument
from ._handle import Handle
from ._source import Opened

Shuffle = Union[bool, Literal["blocks"]]

_SHUFFLES = (False, True, "blocks")
_STATE = ("rows", "shuffle", "seed", "epoch", "position")


def _count(name: str, value: Any) -> int:
    with argument(name):
        number = operator.index(value)
    if not 0 <= number < 2**64:
        raise InvalidArgumentError(f"{name} cannot be {number}")
    return number


def _ranks(rank: int | None, world_size: int | None) -> tuple[int, int]:
    distributed = sys.modules.get("torch.distributed")
    if distributed and distributed.is_available() and distributed.is_initialized():
        world_size = distributed.get_world_size() if world_size is None else world_size
        rank = distributed.get_rank() if rank is None and world_size != 1 else rank
    if world_size == 0 or (rank is None and world_size not in (None, 1)):
        raise InvalidArgumentError(f"world_size is {world_size}, so give this process's rank, which is below that")
    return _count("rank", rank or 0), _count("world_size", world_size or 1)


class _Epochs:
    def __init__(
        self,
        rows: int,
        batch_size: int,
        shuffle: Shuffle,
        seed: int,
        rank: int | None,
        world_size: int | None,
        drop_last: bool,
    ) -> None:
        if shuffle not in _SHUFFLES:
            raise InvalidArgumentError(f"shuffle must be True, False or 'blocks', and not {shuffle!r}")
        self._rows = _count("the number of rows", rows)
        order = _SHUFFLES.index(shuffle), _count("seed", seed)
        self._options = _count("batch_size", batch_size), *order, *_ranks(rank, world_size), bool(drop_last)
        self._passes = 0
        self._open()

    def _steps(self) -> Iterator[None]:
        """One pass. All passes share one position, so two at once would each lose rows."""
        native.sampler_start(self._sampler)
        self._passes = own = self._passes + 1
        while self._passes == own:
            yield
        raise InvalidArgumentError(f"another loop over this {type(self).__name__} has begun, so this one cannot go on")

    def _open(self) -> None:
        options = native.SamplerOptionsStruct(*self._options)
        self._sampler = Handle(native.sampler_create, native.sampler_destroy, self._rows, options)

    def __len__(self) -> int:
        """The batches of a whole epoch."""
        return int(native.sampler_batches(self._sampler))

    def set_epoch(self, epoch: int) -> None:
        """The next pass is that epoch. A state of the same epoch that was just loaded keeps its place."""
        native.sampler_set_epoch(self._sampler, _count("epoch", epoch))

    def state_dict(self) -> dict[str, int]:
        """It counts the batches that were handed out, and is the same on every rank."""
        state = native.SamplerStateStruct()
        native.sampler_save(self._sampler, state)
        return {name: getattr(state, name) for name in _STATE}

    def load_state_dict(self, state: Mapping[str, int]) -> None:
        """The next pass goes on from there, whatever the ranks and the batch size are now."""
        if not isinstance(state, Mapping) or not all(name in state for name in _STATE):
            raise InvalidArgumentError(f"a state comes from state_dict(), and has {', '.join(_STATE)}")
        native.sampler_load(self._sampler, native.SamplerStateStruct(*(_count(it, state[it]) for it in _STATE)))

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_sampler": self.state_dict(), "_loader": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        self._open()
        self.load_state_dict(state["_sampler"])


class Sampler(_Epochs):
    """The batches of ids of a `Loader` with the same arguments, for PyTorch's `batch_sampler`."""

    def __init__(
        self,
        rows: int,
        batch_size: int,
        *,
        shuffle: Shuffle = True,
        seed: int = 0,
        rank: int | None = None,
        world_size: int | None = None,
        drop_last: bool = False,
    ) -> None:
        super().__init__(rows, batch_size, shuffle, seed, rank, world_size, drop_last)
        self._start = self.state_dict()

    def state_after(self, batches: int) -> dict[str, int]:
        """The state after that many batches of the latest pass, for a `DataLoader` whose workers have run ahead."""
        other = copy.copy(self)
        skipped = max(_count("batches", batches) - 1, 0) * self._options[0] * self._options[4]
        other.load_state_dict({**self._start, "position": min(self._start["position"] + skipped, self._rows)})
        if batches:
            next(iter(other), None)  # It may be one of the last two, which are smaller.
        return other.state_dict()

    def __iter__(self) -> Iterator[npt.NDArray[np.int64]]:
        count = ctypes.c_size_t()
        for step, _ in enumerate(self._steps()):
            if step == 0:
                self._start = self.state_dict()
            ids = np.empty(min(self._options[0], self._rows) + 1, np.int64)
            native.sampler_next(self._sampler, native.address_of(ids), count)
            if count.value == native.END_OF_EPOCH:
                return
            yield ids[: count.value]


class Loader(_Epochs):
    """Batches of a dataset or a table, which Tenon's threads gather `prefetch` ahead. Each pass is the next epoch.

    Over all ranks each row comes once in an epoch, and every rank gets as many batches. `shuffle="blocks"` reads a
    remote or compressed source about once an epoch. Ranks default to `torch.distributed`'s, if that is initialised.
    """

    def __init__(
        self,
        data: Opened,
        batch_size: int,
        *,
        shuffle: Shuffle = True,
        seed: int = 0,
        rank: int | None = None,
        world_size: int | None = None,
        drop_last: bool = False,
        prefetch: int = 2,
    ) -> None:
        if not isinstance(data, Opened):
            kind = f"{type(data).__module__}.{type(data).__name__}"
            raise WrongTypeError(f"a Loader takes a Dataset or a table, and not a {kind}; give tenon.Dataset(source)")
        if data._has_own_rows("_as_dataset"):
            raise WrongTypeError(
                "a Loader would not call this subclass's __getitem__; give a DataLoader a tenon.Sampler"
            )
        self._data, self._prefetch = data, _count("prefetch", prefetch)
        super().__init__(len(data), batch_size, shuffle, seed, rank, world_size, drop_last)

    def _open(self) -> None:
        super()._open()
        dataset = self._data._as_dataset()
        self._schema = schema_of(dataset)
        arguments = dataset, self._sampler, self._prefetch
        self._loader = Handle(native.loader_create, native.loader_destroy, *arguments, needs=dataset)

    def __iter__(self) -> Iterator[Any]:
        for _ in self._steps():
            if not (handle := Handle(native.loader_next, native.batch_destroy, self._loader))._as_parameter_:
                return
            batch = Batch(handle, self._schema)
            yield batch if isinstance(self._data, Dataset) else batch[""]
