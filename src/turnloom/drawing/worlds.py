"""The picture of each world's state. None has any text, so no answer can be read off one."""

from collections.abc import Callable

from PIL import Image

from turnloom.drawing.canvas import INK, Canvas, Point, fill_of, polar

_WATER = "#3fa2ee"
_METAL = "#8b94a1"
_TEETH = 12


def draw_world(world: str, state: str) -> Image.Image:
    return _PAINTERS[world](state).picture()


def _grid(state: str) -> Canvas:
    canvas = Canvas(448, 448)
    for index, letter in enumerate(state):
        canvas.box(32 + index % 3 * 128, 32 + index // 3 * 128, 128, 128, fill_of(letter))
    return canvas


def _mirror(state: str) -> Canvas:
    canvas = Canvas(672, 336)
    for index, letter in enumerate(state):
        left, top = 36 + index // 9 * 336 + index % 3 * 88, 36 + index % 9 // 3 * 88
        canvas.box(left, top, 88, 88, "white")
        if letter != ".":
            canvas.disc((left + 44, top + 44), 32, fill_of(letter))
    canvas.box(328, 16, 16, 304, "#b9dcf2")
    return canvas


def _stack(state: str) -> Canvas:
    canvas = Canvas(384, 480)
    for index, letter in enumerate(state):
        canvas.box(112, 364 - index * 66, 160, 66, fill_of(letter))
    canvas.box(40, 430, 304, 18, _METAL)
    return canvas


def _queue(state: str) -> Canvas:
    canvas = Canvas(704, 256)
    canvas.box(32, 48, 84, 152, "#8a5a33")
    canvas.disc((100, 128), 7, INK)
    for index, letter in enumerate(state):
        canvas.disc((176 + index * 90, 162), 38, fill_of(letter))
    canvas.line([(20, 202), (684, 202)], 6)
    return canvas


def _clock(state: str) -> Canvas:
    hours, minutes = map(int, state.split(":"))
    canvas, centre = Canvas(448, 448), (224, 224)
    canvas.disc(centre, 204, INK)
    canvas.disc(centre, 196, "white")
    for hour in range(12):
        inner, width = (170, 5) if hour % 3 else (160, 10)
        canvas.line([polar(centre, inner, 30 * hour), polar(centre, 186, 30 * hour)], width)
    canvas.line([centre, polar(centre, 148, 6 * minutes)], 9, fill_of("b"))
    canvas.line([centre, polar(centre, 96, 30 * hours + minutes / 2)], 16, fill_of("r"))
    canvas.disc(centre, 12, INK)
    return canvas


def _gears(state: str) -> Canvas:
    canvas, pitch = Canvas(736, 288), 360 / _TEETH
    first = 368 - (len(state) - 2) * 64
    for index, letter in enumerate(state[1:]):
        centre = (first + index * 128, 170)
        # Every other gear is half a tooth on, so that teeth meet gaps.
        teeth = [90 + pitch * (tooth + index % 2 / 2) for tooth in range(_TEETH)]
        outline = [(55, -9), (71, -4.5), (71, 4.5), (55, 9)]
        canvas.polygon(
            [polar(centre, r, at + offset) for at in teeth for r, offset in outline], fill_of(letter)
        )
        canvas.disc(centre, 12, "white")
    _turning_arrow(canvas, (first, 170), 1 if state[0] == ">" else -1)
    return canvas


def _turning_arrow(canvas: Canvas, centre: Point, sense: int) -> None:
    canvas.line([polar(centre, 104, sense * angle) for angle in range(-45, 26, 5)], 9)
    head = [polar(centre, 84, sense * 22), polar(centre, 124, sense * 22), polar(centre, 104, sense * 46)]
    canvas.polygon(head, INK)


def _balance(state: str) -> Canvas:
    canvas = Canvas(640, 448)
    counts = int(state[0]), int(state[1])
    drop = 44 * ((counts[0] > counts[1]) - (counts[0] < counts[1]))
    canvas.polygon([(320, 236), (276, 420), (364, 420)], _METAL)
    ends = (140, 236 + drop), (500, 236 - drop)
    canvas.line(ends, 12)
    canvas.disc((320, 236), 12, "white")
    for (x, y), count in zip(ends, counts, strict=True):
        canvas.line([(x, y), (x, y - 40)], 8)
        canvas.box(x - 96, y - 52, 192, 12, _METAL)
        for index in range(count):
            canvas.box(x - 84 + index % 3 * 58, y - 102 - index // 3 * 50, 52, 50, fill_of("o"))
    return canvas


def _paints(state: str) -> Canvas:
    canvas = Canvas(672, 288)
    for index, letter in enumerate(state):
        left = 44 + index * 156
        depth = 80 if letter in "ryb" else 160
        canvas.box(left, 240 - depth, 116, depth, fill_of(letter), outline=False)
        canvas.line([(left, 50), (left, 240), (left + 116, 240), (left + 116, 50)], 6)
    return canvas


def _glasses(state: str) -> Canvas:
    canvas, unit, floor = Canvas(608, 416), 56, 380
    for index in range(3):
        level, size, left = int(state[2 * index]), int(state[2 * index + 1]), 48 + index * 190
        if level:
            canvas.box(left, floor - level * unit, 132, level * unit, _WATER, outline=False)
        for mark in range(1, size + 1):
            canvas.line([(left, floor - mark * unit), (left + 40, floor - mark * unit)])
        top = floor - size * unit
        canvas.line([(left, top), (left, floor), (left + 132, floor), (left + 132, top)], 6)
    return canvas


_PAINTERS: dict[str, Callable[[str], Canvas]] = {
    "grid": _grid,
    "mirror": _mirror,
    "stack": _stack,
    "queue": _queue,
    "clock": _clock,
    "gears": _gears,
    "balance": _balance,
    "paints": _paints,
    "glasses": _glasses,
}
