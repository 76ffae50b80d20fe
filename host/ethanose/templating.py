"""The Jinja settings that the dashboard and the reports share."""

import jinja2


def templates_of(package: str) -> jinja2.Environment:
    """Load the package's `templates` folder. Values are escaped, and a missing one is an error."""
    return jinja2.Environment(
        loader=jinja2.PackageLoader(package),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
