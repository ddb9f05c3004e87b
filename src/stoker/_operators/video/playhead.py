"""Decodes chosen frames of one video, seeking only when that is quicker than going on."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain
from typing import Any

import numpy as np

from stoker._operators.video.container import VideoContainer, VideoError, blaming_file, pyav
from stoker._operators.video.index import Video

_INTACT = 2**62


class Playhead:
    """An open file, a decoder, and how far both have come. One thread uses it at a time.

    Packets are given their own numbers as timestamps, so each frame that comes out says exactly which one it is.
    """

    def __init__(self, video: Video) -> None:
        self.video, self._index = video, video.frames
        self.container = VideoContainer(video.open_file, video.frames.traits)
        self.hardware: Any = None  # an NVDEC decoder, to use instead of the container's
        self._packets = self.container.packets()
        self._next = 0  # the packet that the file gives next
        self._stop()

    def close(self) -> None:
        self.container.close()

    def use(self, hardware: Any) -> None:
        self._stop()
        self.hardware = hardware

    def can_go_on_to(self, frame: int, key: int) -> bool:
        is_sound = self._is_running and self._damaged_from == _INTACT
        return is_sound and self._passed < frame and self._index.key_packets[key] <= self._next

    def decode(self, wanted: Sequence[int], key: int, expects_more: bool) -> Iterator[tuple[int, Any]]:
        """Gives each of the rising frames, which all follow one key frame, or raises at the first that is bad.

        Some frames that are marked as key frames are not, and others need a run-up, so earlier ones are tried too.
        """
        errors, done = [], 0
        for start in dict.fromkeys((key, max(key - 1, 0), 0)):
            try:
                with blaming_file("it is damaged"):
                    if not self.can_go_on_to(wanted[done], start):
                        self._restart(start)
                    for result in self._run(wanted[done:], expects_more):
                        yield result
                        done += 1
                return
            except VideoError as error:
                errors.append(error)
                was_under_way = self._latest >= 0 and self._damaged_from != _INTACT
                self._stop()
                self._next = -1
                if was_under_way:
                    break
        raise errors[0]

    @property
    def _decoder(self) -> Any:
        return self.hardware or self.container.decoder

    def _stop(self) -> None:
        self._is_running = False
        self._ready: dict[int, Any] = {}
        self._latest = self._passed = -1  # the last frame to come out, and the last that was asked for
        self._damaged_from = _INTACT  # a packet

    def _restart(self, key: int) -> None:
        self._stop()
        if self._next != self._index.key_packets[key]:
            self._seek(key)
        self._decoder.flush_buffers()
        self._first_sound, self._is_running = int(self._index.key_frames[key]), True

    def _seek(self, key: int) -> None:
        """Containers land where they like, so the packet that comes is looked up."""
        index, target = self._index, int(self._index.key_packets[key])
        if self._next == 0 and index.traits.pixel_format == "pal8":
            self._skip_to(1)
        # Without true key frames, a decoder keeps some of its state through a flush, so a new one is needed.
        for earlier in dict.fromkeys((key, max(key - 1, 0), max(key - 2, 0))) if index.has_true_keys else ():
            if not self.container.seek(int(index.key_timestamps[earlier])):
                break
            packets = self.container.packets()
            if (first := next(packets, None)) is None or first.pos is None:
                continue
            found = np.flatnonzero((index.offsets == first.pos) & (index.sizes == first.size))
            if len(found) == 1 and found[0] <= target:
                self._packets, self._next = chain([first], packets), int(found[0])
                return self._skip_to(target)
        self.container.close()
        self.container = VideoContainer(self.video.open_file, index.traits)
        self._packets, self._next = self.container.packets(), 0
        return self._skip_to(target)

    def _skip_to(self, target: int) -> None:
        while self._next < target:
            packet = self._read()
            if packet.has_sidedata("palette"):  # it comes only once, and the decoder keeps it
                self.container.decoder.decode(packet)

    def _read(self) -> Any:
        packet = next(self._packets, None)
        if packet is None or packet.size != self._index.sizes[self._next]:
            raise VideoError("it is damaged, or has changed since it was indexed")
        packet.pts = packet.dts = self._next
        self._next += 1
        return packet

    def _run(self, wanted: Sequence[int], expects_more: bool) -> Iterator[tuple[int, Any]]:
        index = self._index
        self._wanted, self._passed = set(wanted), wanted[-1]
        self._ready = {number: frame for number, frame in self._ready.items() if self._is_needed(number)}
        packets = index.packets[wanted].tolist()
        end = len(index.sizes) if expects_more else max(packets) + 1
        for number, packet in zip(wanted, packets, strict=True):
            # Damage shows when a frame comes out, which may be after those that were predicted from it.
            while self._is_running and self._latest < index.horizons[packet]:
                if self._next < end and self._damaged_from == _INTACT:
                    self._feed()
                else:
                    self._drain()
            if self._damaged_from <= packet or number not in self._ready:
                raise VideoError(f"it is damaged at or before frame {number}")
            yield number, self._ready.pop(number)

    def _is_needed(self, number: int) -> bool:
        return number in self._wanted or number > self._passed

    def _feed(self) -> None:
        packet, decoder = self._read(), self._decoder
        number = int(self._index.frames[self._next - 1])
        if self._next - 1 in self._index.spoilt:
            self._damaged_from = self._next - 1
            return
        if self.container.codec == "h264":  # in HEVC, a higher temporal layer may still refer to such a frame
            decoder.skip_frame = "DEFAULT" if self._is_needed(number) else "NONREF"
        try:
            self._collect(decoder.decode(packet))
        except pyav().FFmpegError:
            if number >= self._first_sound:  # those before it refer to frames from before the seek
                self._damaged_from = self._next - 1

    def _drain(self) -> None:
        self._is_running = False
        with suppress(pyav().FFmpegError):  # the frames that are then missing are reported
            self._collect(self._decoder.decode(None))

    def _collect(self, frames: Sequence[Any]) -> None:
        for frame in frames:
            packet = frame.pts
            if packet is None or not 0 <= packet < self._next:
                continue
            if (number := int(self._index.frames[packet])) < self._first_sound:
                continue
            self._latest = max(self._latest, number)
            if frame.is_corrupt:
                self._damaged_from = min(self._damaged_from, packet)
            elif self._is_needed(number):
                self._ready[number] = frame
