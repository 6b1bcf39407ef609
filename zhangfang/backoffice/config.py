from typing import Any

UNFOLD: dict[str, Any] = {}
