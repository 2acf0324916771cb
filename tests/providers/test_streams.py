"""Properties of the readers of JSON lines and server-sent events."""

import json
from itertools import pairwise

from hypothesis import given
from hypothesis import strategies as st

from bakeoff.providers.streams import read_events, read_frames, read_lines

frames = st.lists(st.dictionaries(st.just("text"), st.text('a "\n\r\u2028é😀data:', max_size=8)), max_size=4)
cuts = st.lists(st.integers(0, 120), max_size=12)


async def parsed(reader, body, places):
    async def chunks():
        for start, end in pairwise([0, *sorted(places), None]):
            yield body.encode()[start:end]

    found = []
    await read_frames(reader(chunks()), lambda frame: bool(found.append(frame)), lambda: None)
    return found


@given(frames, st.sampled_from(["\n", "\r\n"]), st.booleans(), cuts)
async def test_json_lines_are_read_wherever_the_chunks_break(sent, newline, last_newline, places):
    body = newline.join(json.dumps(frame, ensure_ascii=False) for frame in sent) + newline * last_newline
    assert await parsed(read_lines, body, places) == sent


@given(
    frames,
    st.sampled_from(["\n", "\n\n", "\r\n\r\n", "\n\n: ping\n\nevent: e\n"]),
    st.sampled_from(["", "\n\ndata: [DONE]\n\ndata: ignored\n\n"]),
    cuts,
)
async def test_a_models_events_are_read_with_or_without_blank_lines(sent, separator, ending, places):
    body = separator.join(f"data: {json.dumps(frame, ensure_ascii=False)}" for frame in sent) + ending
    assert await parsed(read_events, body, places) == sent
