"""Damaged copies of a file, for Hypothesis."""

from hypothesis import strategies as st


def mutations(original, telling_bytes=b"\0\xff"):
    """A few stretches replaced, often by `telling_bytes`, and perhaps the end cut off."""
    byte = st.sampled_from(telling_bytes) | st.integers(0, 255)
    place = st.integers(0, len(original))
    overwrite = st.tuples(place, st.just(1), st.lists(byte, min_size=1, max_size=1))
    splice = st.tuples(place, st.integers(0, 8), st.lists(byte, max_size=20))

    def apply(edits, end):
        data = bytearray(original)
        for start, length, replacement in edits:
            data[start : start + length] = replacement
        return bytes(data[:end])

    return st.builds(apply, st.lists(overwrite | splice, max_size=4), st.none() | st.none() | place)
