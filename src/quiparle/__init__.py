"""Index spoken audio on an ordinary CPU.

The public names are listed in `__init__.pyi`. Each is imported at its first use, so that start-up is instant.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
