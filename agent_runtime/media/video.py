"""Reading and writing video files."""

import io
import math
from collections.abc import Generator, Iterable
from pathlib import Path

import av
import numpy as np

from agent_runtime.contracts import AgentRuntimeError
from agent_runtime.formats import user_files

MAX_PIXELS = 4096 * 4096
INDEX_HEADER_BYTES = 2048
INDEX_BYTES_A_FRAME = 48


def read_frames(path: Path) -> Generator[np.ndarray, None, None]:
    """RGB frames, decoded as they are asked for."""
    try:
        # An open file and no protocols: neither the name nor a playlist can make FFmpeg fetch anything.
        with path.open("rb") as file, av.open(file, "r", options={"protocol_whitelist": "none"}) as container:
            if not container.streams.video:
                raise AgentRuntimeError(f"{path} has no video stream.")
            for frame in container.decode(video=0):
                if frame.width * frame.height > MAX_PIXELS:
                    raise AgentRuntimeError(f"{path} is larger than 4096x4096 pixels. Scale it down.")
                yield frame.to_ndarray(format="rgb24")
    except (OSError, av.FFmpegError) as error:
        raise AgentRuntimeError(
            f"Cannot read the video {path}: {error.strerror}. Give a whole video file, such as an MP4."
        ) from error


def enlarged(picture: np.ndarray, least_width: int) -> np.ndarray:
    """Scale by a whole, even factor, so that halving the colour resolution blurs nothing."""
    if picture.shape[1] >= least_width:
        return picture[: picture.shape[0] // 2 * 2, : picture.shape[1] // 2 * 2]
    factor = 2 * math.ceil(least_width / picture.shape[1] / 2)
    return picture.repeat(factor, 0).repeat(factor, 1)


class Encoder:
    """Makes an MP4 a frame at a time. It works in memory, since PyAV crashes after a write has failed."""

    def __init__(self, frames_per_second: int) -> None:
        self._file = io.BytesIO()
        self._container = av.open(self._file, "w", format="mp4")
        self._stream = self._container.add_stream(
            "libx264", frames_per_second, options={"crf": "16", "preset": "veryfast"}
        )
        self._stream.codec_context.pix_fmt = "yuv420p"
        self._packets: list[av.Packet] = []

    def add(self, frame: np.ndarray) -> None:
        codec = self._stream.codec_context
        if not codec.is_open:
            codec.height, codec.width = frame.shape[:2]
        self._packets += self._stream.encode(av.VideoFrame.from_ndarray(np.ascontiguousarray(frame), "rgb24"))

    def finish(self) -> bytes:
        self._packets += self._stream.encode()
        # Room for the index at the front, so that a browser can play it while it loads.
        index_bytes = INDEX_HEADER_BYTES + INDEX_BYTES_A_FRAME * len(self._packets)
        self._container.container_options["moov_size"] = str(index_bytes)
        with self._container:
            self._container.mux(self._packets)
        return self._file.getvalue()


def write(path: Path, frames: Iterable[np.ndarray], frames_per_second: int) -> None:
    with user_files.replacing(path, user_files.VIDEO_SUFFIXES) as unfinished:
        encoder = Encoder(frames_per_second)
        for frame in frames:
            encoder.add(frame)
        unfinished.write_bytes(encoder.finish())
