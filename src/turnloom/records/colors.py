"""The colours of drawn worlds, by the letter that stands for each in a world's state."""

COLOR_NAMES = {
    "r": "red",
    "g": "green",
    "b": "blue",
    "y": "yellow",
    "p": "purple",
    "o": "orange",
    ".": "white",
}
COLOR_LETTERS = {name: letter for letter, name in COLOR_NAMES.items()}
