"""Each operation is written once, as a plan: a generator that yields calls and is sent replies.

A sync client runs a plan and returns its result. An async client returns a coroutine that does.
"""

from collections import Counter
from collections.abc import AsyncIterator, Callable, Coroutine, Generator, Iterator, Mapping
from functools import wraps
from typing import Any, Concatenate, ParamSpec, Protocol, Self, TypeAlias, TypeVar, cast, overload

from msgspec import Struct

from factkeep.client.errors import error_from
from factkeep.client.exact import decode

P = ParamSpec("P")
T = TypeVar("T")
T_co = TypeVar("T_co", covariant=True)


class Call(Struct, gc=False):
    method: str
    path: str
    body: bytes = b""
    query: Mapping[str, str] | None = None
    repeatable: bool = True
    """Whether it does no harm to send it again after it may have arrived."""
    keyed: bool = False
    """Whether it takes an Idempotency-Key for that."""
    headers: Mapping[str, str] | None = None


class Reply(Struct, gc=False):
    status: int
    body: bytes

    def read(self, kind: Any = Any) -> Any:
        if self.status != 200:
            raise error_from(self.status, self.body)
        return decode(self.body, kind)


Plan: TypeAlias = Generator[Call | list[Call], Any, T]
"""A list of calls may run at once, and is answered with a list of replies."""
PagePlan: TypeAlias = Callable[[str | None], Plan[tuple[list[T], str | None]]]
"""From a cursor to the items there and the next cursor."""


class Transport(Protocol):
    """Carries calls to the service. `headers` hold the credential, the user and the thread."""

    where: str

    def send(self, call: Call, headers: Mapping[str, str]) -> Reply: ...
    async def asend(self, call: Call, headers: Mapping[str, str]) -> Reply: ...
    def close(self) -> None: ...
    async def aclose(self) -> None: ...


class Runner:
    _transport: Transport
    _headers: dict[str, str]
    _owner: bool
    """A bound copy shares its maker's connections, and does not close them."""


class Sync(Runner):
    def _run(self, plan: Plan[T]) -> T:
        try:
            step = next(plan)
            while True:
                if isinstance(step, Call):
                    step = plan.send(self._transport.send(step, self._headers))
                else:
                    step = plan.send(self._send_all(step))
        except StopIteration as end:
            return end.value  # type: ignore[no-any-return]

    def _send_all(self, calls: list[Call]) -> list[Reply]:
        from concurrent.futures import ThreadPoolExecutor

        with ThreadPoolExecutor(8) as pool:
            return list(pool.map(lambda call: self._transport.send(call, self._headers), calls))

    def _paginate(self, page: PagePlan[T]) -> Iterator[T]:
        items, cursor = self._run(page(None))
        yield from items
        while cursor:
            items, cursor = self._run(page(cursor))
            yield from items

    def close(self) -> None:
        if self._owner:
            self._transport.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class Async(Runner):
    async def _run(self, plan: Plan[T]) -> T:
        from asyncio import gather

        send, headers = self._transport.asend, self._headers
        try:
            step = next(plan)
            while True:
                if isinstance(step, Call):
                    step = plan.send(await send(step, headers))
                else:
                    step = plan.send(await gather(*(send(call, headers) for call in step)))
        except StopIteration as end:
            return end.value  # type: ignore[no-any-return]

    async def _paginate(self, page: PagePlan[T]) -> AsyncIterator[T]:
        cursor = None
        while True:
            items, cursor = await self._run(page(cursor))
            for item in items:
                yield item
            if not cursor:
                return

    async def close(self) -> None:
        if self._owner:
            await self._transport.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()


class Operation(Protocol[P, T_co]):
    """How a type checker sees a plan on each kind of client."""

    @overload
    def __get__(self, client: Sync, owner: type) -> Callable[P, T_co]: ...
    @overload
    def __get__(self, client: Async, owner: type) -> Callable[P, Coroutine[Any, Any, T_co]]: ...


class Paginated(Protocol[P, T_co]):
    @overload
    def __get__(self, client: Sync, owner: type) -> Callable[P, Iterator[T_co]]: ...
    @overload
    def __get__(self, client: Async, owner: type) -> Callable[P, AsyncIterator[T_co]]: ...


def operation(plan: Callable[Concatenate[Any, P], Plan[T]]) -> Operation[P, T]:
    @wraps(plan)
    def method(self: Any, /, *args: P.args, **kwargs: P.kwargs) -> Any:
        return self._run(plan(self, *args, **kwargs))

    return cast(Operation[P, T], method)


def paginated(pages: Callable[Concatenate[Any, P], PagePlan[T]]) -> Paginated[P, T]:
    @wraps(pages)
    def method(self: Any, /, *args: P.args, **kwargs: P.kwargs) -> Any:
        return self._paginate(pages(self, *args, **kwargs))

    return cast(Paginated[P, T], method)


def until_done(call: Call, progress: Callable[[int], object] | None = None) -> Plan[int]:
    return (yield from totals(call, progress))["deleted"]


def totals(call: Call, progress: Callable[[int], object] | None) -> Plan[Counter[str]]:
    """Repeats a removal until it is done, and adds up the numbers of its replies."""
    total: Counter[str] = Counter()
    while not total["done"]:
        step = (yield call).read()
        total.update({name: n for name, n in step.items() if isinstance(n, int)})
        if progress:
            progress(total["deleted"])
    return total
