"""The public functions: the pipeline joined to the library. `quiparle` itself exports them."""
