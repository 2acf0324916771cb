"""Embeddings: from a small model on this machine, or from Ollama or an OpenAI-compatible server."""

import asyncio
import functools
import json
from collections.abc import Mapping, Sequence
from typing import Any

from pydantic import TypeAdapter

from bakeoff.core.errors import ContextOverflow, ProviderError, UserError, missing_extra
from bakeoff.core.model import Endpoint
from bakeoff.core.retry import Transient
from bakeoff.core.text import encodable
from bakeoff.providers.failures import Unsupported
from bakeoff.providers.ollama import full_url
from bakeoff.providers.openai import OFFICIAL
from bakeoff.providers.server import Server, server_configs

LOCAL = "local"
LOCAL_MODEL = "Xenova/all-MiniLM-L6-v2"
_FILES = (
    "config.json",
    "tokenizer.json",
    "tokenizer_config.json",
    "special_tokens_map.json",
    "onnx/model.onnx",
)
_BATCH = 32
_LONGEST = 2000
"""Texts are cut to this many characters. The local model reads about half, and some servers refuse more."""


class Embeddings:
    def __init__(self, endpoints: Mapping[str, Endpoint], timeout: float) -> None:
        self._endpoints, self._timeout = endpoints, timeout
        self._one_at_a_time = asyncio.Lock()

    def check(self, ref: str) -> None:
        provider, _, name = ref.partition(":")
        if ref != LOCAL and not (name and self._protocol(provider) in ("ollama", "openai")):
            raise UserError(
                f"'{ref}' cannot give embeddings. Give --embedder {LOCAL}, ollama:NAME, openai:NAME, "
                "or a model on an endpoint of those two kinds."
            )

    async def embed(self, ref: str, texts: Sequence[str]) -> list[list[float]]:
        """Raises ProviderError, or UserError where trying again would not help."""
        self.check(ref)
        distinct = list(dict.fromkeys(texts))
        sent = [encodable(text[:_LONGEST]) for text in distinct]
        async with self._one_at_a_time:
            vectors = await (asyncio.to_thread(_locally, sent) if ref == LOCAL else self._remotely(ref, sent))
        if len(vectors) != len(sent) or len({len(vector) for vector in vectors}) != 1:
            raise ProviderError(f"{ref} did not return one vector of the same size for each text.")
        by_text = dict(zip(distinct, vectors, strict=True))
        return [by_text[text] for text in texts]

    def _protocol(self, provider: str) -> str:
        protocol = self._endpoints[provider].protocol if provider in self._endpoints else provider
        return "openai" if protocol == "responses" else protocol

    async def _remotely(self, ref: str, texts: Sequence[str]) -> list[list[float]]:
        provider, _, name = ref.partition(":")
        config = server_configs(provider, self._endpoints.get(provider), None)[0]
        is_ollama = self._protocol(provider) == "ollama"
        server = Server(config, full_url(config.url) if is_ollama else config.url or OFFICIAL)
        url = server.address + ("/api/embed" if is_ollama else "/embeddings")
        vectors: list[object] = []
        try:
            for start in range(0, len(texts), _BATCH):
                body = json.dumps({"model": name, "input": texts[start : start + _BATCH]}).encode()
                async with asyncio.timeout(self._timeout):
                    response = await server.open(url, body, {})
                    reply = json.loads(b"".join([chunk async for chunk in server.chunks(response)]))
                vectors += reply["embeddings"] if is_ollama else _in_order(reply["data"])
            return TypeAdapter(list[list[float]]).validate_python(vectors)
        except TimeoutError:
            raise ProviderError(f"{ref} gave no embeddings in {self._timeout:g}s.") from None
        except (Transient, Unsupported, ContextOverflow, ProviderError) as failure:
            raise ProviderError(f"{ref} gave no embeddings. {failure}") from None
        except (ValueError, TypeError, LookupError, AttributeError):
            raise ProviderError(f"{ref} answered with something other than embeddings.") from None
        finally:
            await server.close()


def _in_order(items: Sequence[dict[str, Any]]) -> list[Any]:
    return [item["embedding"] for item in sorted(items, key=lambda item: item.get("index", 0))]


def _locally(texts: Sequence[str]) -> list[list[float]]:
    return [vector.tolist() for vector in _local_model().embed(texts, batch_size=_BATCH)]


@functools.cache
def _local_model() -> Any:
    try:
        import onnxruntime
        from fastembed import TextEmbedding
        from fastembed.common.model_description import ModelSource, PoolingType
    except ImportError:
        advice = "Or name a model with --embedder PROVIDER:NAME."
        raise UserError(f"{missing_extra('Embedding on this machine', 'embeddings')}\n{advice}") from None
    onnxruntime.disable_telemetry_events()
    if not any(known["model"] == LOCAL_MODEL for known in TextEmbedding.list_supported_models()):
        source = ModelSource(hf=LOCAL_MODEL)
        TextEmbedding.add_custom_model(LOCAL_MODEL, PoolingType.MEAN, True, source, 384, "onnx/model.onnx")
    return TextEmbedding(LOCAL_MODEL, specific_model_path=_weights())


def _weights() -> str:
    """The folder of the local model, which is downloaded only if it is not in the cache."""
    import httpx2
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    try:
        paths = [try_to_load_from_cache(LOCAL_MODEL, name) for name in _FILES]
        if not all(isinstance(path, str) for path in paths):
            paths = [hf_hub_download(LOCAL_MODEL, name) for name in _FILES]
    except (OSError, ValueError, httpx2.HTTPError) as error:
        raise ProviderError(
            f"Could not download {LOCAL_MODEL} ({type(error).__name__}). Check the network and the free disk space."
        ) from None
    return str(paths[0]).removesuffix(_FILES[0])
