import signal
import socket

from zhangfang.runtime import programs
from zhangfang.runtime.servers import Server

SOCKET = "redis.sock"


class Redis(Server):
    name = "redis"
    stop_signal = signal.SIGTERM

    def environment(self) -> dict[str, str]:
        return {"REDIS_URL": f"redis+socket://{self.data.sockets / SOCKET}"}

    def launch(self, lock: int) -> None:
        options = [
            "--port",
            "0",
            "--unixsocket",
            SOCKET,
            "--unixsocketperm",
            "600",
            "--appendonly",
            "yes",
            "--save",
            "",
        ]
        self.spawn([programs.redis_server(), *options], cwd=self.data.private, pass_fds=[lock])

    def answers(self) -> bool:
        try:
            with socket.socket(socket.AF_UNIX) as link:
                link.settimeout(1)
                link.connect(str(self.data.sockets / SOCKET))
                link.sendall(b"PING\r\n")
                return link.recv(16).startswith(b"+PONG")
        except OSError:
            return False
