"""Making the user's names safe to show."""


def printable(text: str) -> str:
    """With escapes in place of control codes, and of the bytes in a file's name that are not UTF-8."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)
