"""Cell outputs that are safe to show an instructor: text and pictures, in bounded amounts."""

import base64
import re
from typing import Any

from logitlab.notebook.cells import Output, as_dict, as_text

TEXT_PER_CELL = 50_000
PICTURE_BYTES_PER_CELL = 4_000_000
OUTPUTS_PER_CELL = 100
IMAGE_TYPES = ("image/png", "image/jpeg", "image/gif")
NO_SHELL = "Shell commands aren't run during grading."
ANSI_COLOUR = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")


class Outputs:
    def __init__(self) -> None:
        self._items: list[Output] = []
        self._text_left, self._picture_left = TEXT_PER_CELL, PICTURE_BYTES_PER_CELL
        self._cut = False

    def write(self, stream: str, text: str) -> None:
        if not (text := self._take(text)):
            return
        if self._items and self._items[-1].get("name") == stream:
            self._items[-1]["text"] += text
        else:
            self._add({"output_type": "stream", "name": stream, "text": text})

    def show(self, data: Any, metadata: Any) -> None:
        text = self._take(_as_plain_text(as_dict(data)))
        output: Output = {"output_type": "display_data", "data": {"text/plain": text}}
        output["metadata"] = {}
        if picture := picture_in(data):
            kind, encoded = picture
            if len(encoded) > self._picture_left:
                self._cut = True
                return
            self._picture_left -= len(encoded)
            alt = as_text(as_dict(as_dict(metadata).get(kind)).get("alt")) or text
            output["data"][kind] = encoded
            # nbconvert's templates put alt text in an attribute.
            output["metadata"][kind] = {"alt": re.sub(r'["<>]', "", alt[:1000])}
        self._add(output)

    def fail(self, name: str, lines: list[str]) -> None:
        shown = [ANSI_COLOUR.sub("", line[:2000]) for line in lines[-20:]]
        self._add({"output_type": "error", "ename": name[:100], "evalue": "", "traceback": shown})

    def finished(self) -> list[Output]:
        if self._cut:
            return [*self._items, notice("The rest of this output is left out.")]
        return list(self._items)

    def _take(self, text: str) -> str:
        self._cut |= len(text) > self._text_left
        text = text[: self._text_left]
        self._text_left -= len(text)
        return text

    def _add(self, output: Output) -> None:
        if len(self._items) < OUTPUTS_PER_CELL:
            self._items.append(output)
        else:
            self._cut = True


def _as_plain_text(bundle: dict[str, Any]) -> str:
    """Return an output's text, or its source where that would be `<Markdown object>`."""
    plain = as_text(bundle.get("text/plain"))
    sources = (as_text(bundle.get(f"text/{kind}")) for kind in ("markdown", "latex", "html"))
    return next(filter(None, sources), plain) if plain.startswith("<IPython.") else plain


def picture_in(bundle: Any) -> tuple[str, str] | None:
    """Return the type and base64 text of the picture in a MIME bundle."""
    for kind in IMAGE_TYPES:
        content = as_dict(bundle).get(kind)
        if isinstance(content, bytes):
            content = base64.b64encode(content).decode()
        encoded = as_text(content).replace("\n", "")
        if re.fullmatch(r"[A-Za-z0-9+/=]+", encoded):
            return kind, encoded
    return None


def notice(text: str) -> Output:
    return {"output_type": "display_data", "data": {"text/plain": f"[{text}]"}, "metadata": {}}


def cleaned(untrusted: Any) -> list[Output]:
    outputs = Outputs()
    for output in map(as_dict, untrusted if isinstance(untrusted, list) else []):
        match output.get("output_type"):
            case "stream":
                stream = "stderr" if output.get("name") == "stderr" else "stdout"
                outputs.write(stream, as_text(output.get("text")))
            case "display_data" | "execute_result":
                outputs.show(output.get("data"), output.get("metadata"))
            case "error" if isinstance(lines := output.get("traceback"), list):
                outputs.fail(as_text(output.get("ename")), [as_text(line) for line in lines])
    return outputs.finished()
