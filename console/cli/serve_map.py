"""`serve-map`."""

from pathlib import Path
from typing import Annotated

import typer

import bakeoff
from bakeoff.console.cli.options import Db
from bakeoff.core.errors import missing_extra


def serve_map(
    map: Annotated[
        str, typer.Argument(metavar="MAP", help="venues (the fictional city), FILE.geojson or google-maps.")
    ] = "venues",
    seed: Annotated[int, typer.Option(metavar="N", min=0, help="Decides the fictional city.")] = 0,
    db: Db = None,
) -> None:
    """Offer a map's tools to any MCP client, on standard input and output."""
    import asyncio
    from importlib.util import find_spec

    if find_spec("mcp") is None:
        raise missing_extra("serve-map", "mcp")
    from bakeoff.tools.venues.map_tools import GOOGLE
    from bakeoff.tools.venues.scenario import NAME, MapSpec
    from bakeoff.tools.venues.server import serve

    named = {NAME: MapSpec(seed=seed), GOOGLE: MapSpec(kind="google")}
    spec = named.get(map.partition(":")[0]) or MapSpec(kind="osm", path=str(Path(map).expanduser()))
    asyncio.run(serve(spec, bakeoff.__version__))
