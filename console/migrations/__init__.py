"""The console has no models. Its released migration made some, and names a function at the address it had then."""

import sys
from types import SimpleNamespace

import zhangfang
from accounts import models

vars(zhangfang)["console"] = sys.modules["zhangfang.console"] = SimpleNamespace(models=models)
sys.modules["zhangfang.console.models"] = models
