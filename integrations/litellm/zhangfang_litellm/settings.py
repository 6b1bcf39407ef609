from pathlib import Path
from typing import Literal

from pydantic import Field, HttpUrl
from pydantic_settings import BaseSettings, SettingsConfigDict


class Settings(BaseSettings):
    """Read from the environment: ZHANGFANG_URL and so on."""

    # Errors must not quote the input, which holds the token.
    model_config = SettingsConfigDict(env_prefix="ZHANGFANG_", env_ignore_empty=True, hide_input_in_errors=True)

    url: HttpUrl = Field(validation_alias="ZHANGFANG_URL")
    token: str = Field(validation_alias="ZHANGFANG_TOKEN", repr=False)
    # No default: a guessed directory would vanish with a container, and take unpaid bills with it.
    spool_dir: Path = Field(validation_alias="ZHANGFANG_SPOOL_DIR")
    hold: Literal["partial", "full", "off"] = "partial"
    hold_output_tokens: int | None = Field(default=None, ge=0)  # None is the model's maximum
