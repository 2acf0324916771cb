import pytest
from genai_prices import Usage as Tokens
from genai_prices import calc_price

from bakeoff.core.experiment import Price
from bakeoff.core.model import Usage
from bakeoff.providers.cost import pricer
from tests.scripted.server import Say


async def cost(server, connect, ref, usage, **options):
    server.models[ref.partition(":")[2]] = ["completion"]
    server.script(Say("42", usage=usage))
    return (await (await connect(ref, **options)).ask()).usage.cost_usd


@pytest.mark.parametrize("name", ["deepseek-r1:8b", "gpt-oss:20b"])
async def test_a_local_model_costs_nothing_whatever_its_maker_charges(server, connect, protocol, name):
    assert await cost(server, connect, f"{protocol}:{name}", (1000, 1000)) == 0


async def test_a_model_that_ollama_runs_in_its_cloud_is_not_free(server, connect):
    server.listed = {"remote_host": "elsewhere"}
    assert await cost(server, connect, "ollama:big:cloud", (1000, 1000)) is None


async def test_a_closed_model_behind_a_gateway_costs_its_list_price(server, connect):
    listed = calc_price(Tokens(input_tokens=1000, cache_read_tokens=400, output_tokens=100), "gpt-4o-mini")
    assert (
        await cost(server, connect, "openai:gpt-4o-mini", (1000, 100, 400)) == float(listed.total_price) > 0
    )


async def test_anthropics_cache_reads_and_writes_have_their_own_prices(server, connect):
    # Per million tokens: $1 in, $0.10 read, $1.25 written, $5 out.
    expected = (100 * 1 + 600 * 0.1 + 300 * 1.25 + 50 * 5) / 1e6
    usage = (1000, 50, 600, 300)
    assert await cost(server, connect, "anthropic:claude-haiku-4-5", usage) == pytest.approx(expected)


@pytest.mark.parametrize(("name", "usage"), [("gpt-9-unheard-of", (10, 5)), ("gpt-4o-mini", None)])
async def test_cost_is_unknown_without_a_price_or_a_count(server, connect, name, usage):
    assert await cost(server, connect, f"openai:{name}", usage) is None


async def test_the_users_price_comes_first(server, connect, protocol):
    prices = {f"{protocol}:gpt-4o-mini": Price(input=2, output=10)}
    paid = await cost(server, connect, f"{protocol}:gpt-4o-mini", (1000, 100, 400), prices=prices)
    assert paid == pytest.approx(0.003)


def test_the_users_price_may_cover_the_cache():
    price = Price(input=2, output=10, cached_input=0, stored_input=4)
    usage = Usage(tokens_in=1000, tokens_out=100, tokens_cached=500, tokens_stored=100)
    assert pricer("any", None, price)(usage) == pytest.approx((400 * 2 + 100 * 4 + 100 * 10) / 1e6)


def test_an_open_model_is_priced_by_who_hosts_it():
    usage = Usage(tokens_in=1000, tokens_out=1000)
    assert pricer("deepseek-chat", "https://api.deepseek.com", None)(usage) > 0
    assert pricer("deepseek-chat", "https://models.invalid/v1", None)(usage) is None
