"""Images and pages of PDFs, drawn with half blocks: two pixels to a cell."""

from contextlib import closing
from pathlib import Path

from PIL import Image, ImageOps
from rich.color import Color
from rich.style import Style

from factory.errors import FactoryError
from panels.kit.rows import Row

MOST_PIXELS = 80_000_000
_FORMATS = ("PNG", "JPEG", "GIF", "WEBP", "BMP", "TIFF", "ICO")  # none of these calls on another program
_MOST_ENLARGED = 4


def image_rows(path: Path, width: int, height: int, ground: str) -> tuple[list[Row], str]:
    """And its size in words."""
    too_large = FactoryError("This image is over the limit of 80 megapixels. Press o to open it outside.")
    try:
        with Image.open(path, formats=_FORMATS) as image:
            about = f"{image.width}×{image.height}"
            if image.width * image.height > MOST_PIXELS:
                raise too_large
            image.thumbnail((width * 4, width * 4))
            return _half_blocks(ImageOps.exif_transpose(image), width, height, ground), about
    except Image.DecompressionBombError:
        raise too_large from None
    except (OSError, ValueError, SyntaxError):  # Pillow's three ways to say so
        raise FactoryError(
            "This image is damaged, or of a kind that cannot be shown. Press o to try outside."
        ) from None


def pdf_page(path: Path, number: int, width: int, as_picture: bool) -> tuple[str | list[Row], int]:
    """A page's text, or its picture if that is asked for or it has no text; and how many pages there are."""
    import pypdfium2

    try:
        with closing(pypdfium2.PdfDocument(path)) as document:
            page = document[min(number, len(document) - 1)]
            if not as_picture and (text := page.get_textpage().get_text_bounded()).strip():
                return text, len(document)
            picture = page.render(scale=width * 4 / max(page.get_size())).to_pil()
            return _half_blocks(picture, width, width, "white"), len(document)
    except pypdfium2.PdfiumError as error:
        raise FactoryError(f"This PDF cannot be read: {error} Press o to try outside.") from None


def _half_blocks(image: Image.Image, width: int, height: int, ground: str) -> list[Row]:
    scale = min(width / image.width, 2 * height / image.height, _MOST_ENLARGED)
    size = max(1, int(image.width * scale)), max(1, int(image.height * scale))
    small = image.convert("RGBA").resize(size, Image.Resampling.NEAREST if scale > 1 else Image.Resampling.LANCZOS)
    canvas = Image.new("RGB", (size[0], size[1] + size[1] % 2), ground)
    canvas.paste(small, mask=small)
    data = canvas.tobytes()
    colours = [Color.from_rgb(*data[at : at + 3]) for at in range(0, len(data), 3)]
    lines = [colours[at : at + size[0]] for at in range(0, len(colours), size[0])]
    return [
        Row([("▀", Style.from_color(upper, lower)) for upper, lower in zip(top, bottom, strict=True)])
        for top, bottom in zip(lines[::2], lines[1::2], strict=True)
    ]
