"""The Jinja settings that every HTML page shares."""

from collections.abc import Callable

from jinja2 import Environment, PackageLoader, StrictUndefined, Template


def load_template(package: str, name: str, **filters: Callable[..., object]) -> Template:
    environment = Environment(
        loader=PackageLoader(package, "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= filters
    return environment.get_template(name)
