"""One web worker: `python -m zhangfang.web HOST PORT NUMBER`."""

import socket
import sys

import uvicorn
from prometheus_client import values

from zhangfang.connections import Connection, allow_open_files

DRAIN_SECONDS = 15
KEEP_ALIVE_SECONDS = 75  # longer than clients and proxies keep an idle connection, so that they close it first
TICKS_A_SECOND = 10  # Uvicorn's


class Server(uvicorn.Server):
    async def on_tick(self, counter: int) -> bool:
        if counter % TICKS_A_SECOND == 0:
            for connection in list(self.server_state.connections):
                if isinstance(connection, Connection):
                    connection.cut_if_overdue()
        return await super().on_tick(counter)


def server() -> Server:
    config = uvicorn.Config(
        "zhangfang.asgi:application",
        http=Connection,
        ws="none",
        lifespan="on",
        log_config=None,
        access_log=False,
        proxy_headers=False,
        server_header=False,
        timeout_keep_alive=KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=DRAIN_SECONDS,
    )
    config.load()
    return Server(config)


if __name__ == "__main__":
    host, port, number = sys.argv[1:]
    allow_open_files()
    # By number and not by process id, so that a worker that is started again needs no new file.
    values.ValueClass = values.MultiProcessValue(lambda: number)
    worker = server()
    # A socket for each worker, so that the kernel deals connections out evenly. With one shared socket, as Uvicorn's
    # own workers have, a gateway that opens its pool all at once often lands on a single worker.
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    worker.run([socket.create_server((host, int(port)), family=family, reuse_port=True)])
