"""Another name for `stoker.backend`."""

import sys

import stoker.backend

sys.modules[__name__] = stoker.backend
