"""The public functions: options in, values out. `quiparle` itself exports them."""

import difflib
import inspect
from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

from quiparle.core.options import options_of

Function = TypeVar("Function", bound=Callable[..., Any])


def takes_options(function: Function) -> Function:
    """Gives a function, in place of its `**options`, a keyword for each option of its command."""
    signature = inspect.signature(function)
    *own, _ = signature.parameters.values()
    shared = [
        inspect.Parameter(
            option.name, inspect.Parameter.KEYWORD_ONLY, default=option.default, annotation=option.type
        )
        for option in options_of(function.__name__)
    ]
    signature = signature.replace(parameters=[*own, *shared])

    @wraps(function)
    def checked(*arguments: Any, **keywords: Any) -> Any:
        for keyword in keywords.keys() - signature.parameters.keys():
            closest = difflib.get_close_matches(keyword, signature.parameters, 1)
            hint = f' (closest: "{closest[0]}")' if closest else ""
            raise TypeError(f'{function.__name__}() has no keyword "{keyword}"{hint}')
        return function(*arguments, **keywords)

    checked.__signature__ = signature  # type: ignore[attr-defined]
    return cast(Function, checked)
