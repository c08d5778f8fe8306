"""The intake benchmark's baseline: a handler that does nothing, served as the collector is."""

from aiohttp import web

from hubbub_cli._ports import url_of
from hubbub_cli._process import run_server
from hubbub_collector._listening import bind, listening


async def nothing(request):
    return web.Response(status=202)


async def main(stop):
    app = web.Application()
    app.router.add_post("/v1/reports", nothing)
    listener = bind("127.0.0.1", 0)
    async with listening(app, listener):
        print(url_of(listener), flush=True)
        await stop.wait()


if __name__ == "__main__":
    run_server(main)
