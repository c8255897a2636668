"""Uvicorn, made to stop when it is told: as it is, it sleeps for 0.2 s on the way out."""

import asyncio
import socket
from concurrent.futures import Future
from typing import Any

import uvicorn


class PromptServer(uvicorn.Server):
    """For clients in this process, which have all had their answers when `stop` is called."""

    def __init__(self, application: Any) -> None:
        super().__init__(uvicorn.Config(application, log_config=None, lifespan="on"))
        self._stopping: Future[None] = Future()

    def stop(self) -> None:
        self._stopping.set_result(None)

    async def main_loop(self) -> None:
        await asyncio.wrap_future(self._stopping)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        for server in self.servers:
            server.close()
        for connection in list(self.server_state.connections):
            connection.shutdown()
        await asyncio.gather(*self.server_state.tasks, return_exceptions=True)
        await self.lifespan.shutdown()
