"""Making the user's names safe to show."""


def printable(text: str) -> str:
    """With escapes in place of control codes, and of the bytes in a file's name that are not UTF-8."""
    if text.isprintable():
        return text
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


def printable_lines(text: str) -> str:
    """The same for a message of several lines, in which names must be `printable` already."""
    return "\n".join(map(printable, text.split("\n")))
