"""The local page: routes, guards and sound. What it shows and changes is decided by `quiparle.api`."""
