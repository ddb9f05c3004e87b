"""What the image decoders say on standard error. DALI_NVIMGCODEC_LOG_LEVEL sets how much."""

import sys
from collections.abc import Callable

from stoker import _settings

WARNING, FALLBACKS, BATCHES, FILES = 2, 3, 4, 5


def log(level: int, describe: Callable[[], str]) -> bool:
    """Gives whether that level is shown."""
    if is_shown := level <= _settings.DECODER_LOG_LEVEL.get():
        print(f"stoker decoder: {describe()}", file=sys.stderr)
    return is_shown
