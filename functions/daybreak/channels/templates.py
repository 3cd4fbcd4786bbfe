"""The operator's Jinja templates: `<schedule name>/<file>`, or else `default/<file>`."""

from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined, TemplatesNotFound, select_autoescape

from daybreak.core.send import Send


class Templates:
    def __init__(self, folder: Path) -> None:
        # A missing value fails the send, visibly, where the default would mail "Good morning, ".
        self._jinja = Environment(
            loader=FileSystemLoader(folder), autoescape=select_autoescape(["html"]), undefined=StrictUndefined
        )
        self._folders = {path.name for path in folder.iterdir()} if folder.is_dir() else set()

    def render(self, file: str, send: Send, **more: object) -> str:
        names = [f"{folder}/{file}" for folder in (send.schedule, "default") if folder in self._folders]
        return self._jinja.select_template(names).render(send.data(), **more)

    def render_if_any(self, file: str, send: Send, **more: object) -> str | None:
        try:
            return self.render(file, send, **more)
        except TemplatesNotFound:
            return None
