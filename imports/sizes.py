"""The sizes in pixels that clients ask for, under the names by which vendors price them."""


def _either_way_up(*sizes: str) -> list[str]:
    turned = ["x".join(reversed(size.split("x"))) for size in sizes]
    return list(dict.fromkeys([*sizes, *turned]))


# Each from the smallest to the largest.
PICTURES = {
    "0.5k": _either_way_up("256x256", "512x512"),
    "1k": _either_way_up("1024x1024", "1024x768", "1280x720", "1536x1024", "1792x1024"),
    "2k": _either_way_up("2048x2048", "2304x1728", "2560x1440"),
    "4k": _either_way_up("4096x4096", "3840x2160"),
}
VIDEOS = {
    "360p": _either_way_up("640x360"),
    "480p": _either_way_up("854x480", "832x480"),
    "540p": _either_way_up("960x540"),
    "720p": _either_way_up("1280x720"),
    "768p": _either_way_up("1366x768"),
    "1080p": _either_way_up("1920x1080"),
    "2k": _either_way_up("2560x1440"),
    "4k": _either_way_up("3840x2160"),
}
