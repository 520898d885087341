"""Users' text stays text.

Streamlit reads Markdown in `st.markdown`, captions, headers, messages, metrics, `st.table`, widget labels,
help, and the options of radios, pills and tabs: pass every name through `md` there. `st.dataframe` cells and
the options of `st.selectbox` and `st.multiselect` are plain already. For Plotly, see `viz.figure.label`.
"""

import re

from kgexplain.viz.figure import isolated

_PUNCTUATION = re.compile(r"[!-/:-@\[-`{-~]")
# Bare addresses, :emoji: codes and arrows are replaced after escapes are read, so a word joiner breaks them.
_REPLACED_LATER = re.compile(r"(?<=:)(?=\S)|(?<=\S)(?=@)|(?<=www)(?=\.)|(?<=[-<>~])(?=[->=])", re.IGNORECASE)


def md(text: object) -> str:
    """Markdown that shows exactly `text`, on one line."""
    joined = _REPLACED_LATER.sub("\u2060", isolated(" ".join(str(text).split())))
    return _PUNCTUATION.sub(r"\\\g<0>", joined)


def count(number: int, noun: str) -> str:
    """Such as "1 item" or "1,200 items"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
