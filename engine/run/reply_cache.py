"""`--cache`: a call that was made before gets the reply that it got then."""

import asyncio
import json
from collections.abc import Sequence
from dataclasses import replace

from bakeoff.core.experiment import Run
from bakeoff.core.model import Emit, Fragment, Model, Notice, Reply, Request
from bakeoff.core.record import fingerprint
from bakeoff.engine.store import Store
from bakeoff.engine.trial.execution import LoadedContender
from bakeoff.providers.pool import Providers
from bakeoff.providers.thoughts import Thoughts


def with_cache(
    contenders: Sequence[LoadedContender], store: Store, run: Run, providers: Providers
) -> list[LoadedContender]:
    if not run.experiment.cache:
        return list(contenders)

    def cached(model: Model) -> Model:
        # Without a digest, only its address tells one server's weights from another's of the same name.
        weights = model.spec.digest or " ".join(providers.addresses(model.spec.provider))
        return CachedModel(model, weights, store, run.id)

    return [
        replace(each, models={role: cached(model) for role, model in each.models.items()})
        for each in contenders
    ]


class CachedModel:
    def __init__(self, model: Model, weights: str, store: Store, run: str) -> None:
        self.spec, self.context = model.spec, model.context
        self.concurrency, self.evicts = model.concurrency, model.evicts
        self._model, self._store, self._run = model, store, run
        self._identity = fingerprint(weights, model.spec.model_dump(exclude_none=True))
        self._thoughts = Thoughts()
        """Those of cached replies, which the connected model never saw."""

    async def stream(self, request: Request, emit: Emit) -> Reply:
        key = self._identity + fingerprint(_content(request))
        if (stored := self._store.replies.find(key)) is None:
            reply = await self._model.stream(self._thoughts.add_to(request), emit)
            self._store.replies.keep(key, self._run, reply)
            return reply
        self._thoughts.keep(request, stored)
        await asyncio.sleep(0)  # lets calls that are made side by side overlap, as they did the first time
        emit(Notice("cached", "From the cache.", saved=stored.seconds or 0.0))
        for piece in (Fragment("thinking", stored.thinking), Fragment("text", stored.text)):
            if piece.text:
                emit(piece)
        for index, call in enumerate(stored.calls):
            emit(Fragment("tool", call.malformed or json.dumps(call.arguments), index, call.name))
        return stored.model_copy(
            update={"cached": True, "seconds": None, "first_token": None, "server_wait": 0, "speed": None}
        )


def _content(request: Request) -> object:
    """The request without tool-call ids, which servers draw at random. Its seed keeps repeats apart."""
    return request.model_dump(
        exclude={"messages": {"__all__": {"call_id": True, "calls": {"__all__": {"id"}}}}}
    )
