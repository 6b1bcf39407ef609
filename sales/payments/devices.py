"""What a payer is paying from."""

from typing import NamedTuple

from django.http import HttpRequest

from common.addresses import client_ip


class Device(NamedTuple):
    is_phone: bool = False
    is_in_wechat: bool = False  # its browser opens neither Alipay nor WeChat Pay's own H5 payment
    ip: str = ""

    @classmethod
    def of(cls, request: HttpRequest) -> "Device":
        agent = request.headers.get("User-Agent", "")
        return cls(is_phone="Mobi" in agent, is_in_wechat="MicroMessenger" in agent, ip=client_ip(request))


COMPUTER = Device()
