"""The HTML templates of the reports. They escape every value."""

from jinja2 import Environment, PackageLoader

from embinv.evaluation.cells import styled

_templates = Environment(loader=PackageLoader("embinv.evaluation"), autoescape=True, trim_blocks=True)
_templates.filters["styled"] = styled


def render(template: str, **values: object) -> str:
    return _templates.get_template(template).render(**values)
