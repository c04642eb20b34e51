"""Text embeddings, cached on disk so that a warm start does not load the text tower."""

import sqlite3
from collections.abc import Callable, Sequence
from contextlib import closing
from functools import cached_property

import numpy as np
from tokenizers import Tokenizer
from tqdm import tqdm

from owod_ros.errors import InputError
from owod_ros.runtime.borrowed import Borrowed
from owod_ros.runtime.prepared import Source, prepare

BATCH = 8


def normalize(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(min=1e-12)


class TextEncoder:
    def __init__(self, source: Source, threads: int = 0) -> None:
        self._name = source.name
        self._prepared = prepare(source, "text")
        self._session = Borrowed(lambda: self._prepared.session(threads))

    def __call__(self, texts: Sequence[str], check: Callable[[], None] = lambda: None) -> np.ndarray:
        """Unit embeddings [N, D]. A text past the model's token limit is refused, never cut.

        `check` is called before each batch of new texts, and may raise to give up. What is done by then is kept.
        """
        with closing(sqlite3.connect(self._prepared.folder / "texts.sqlite", timeout=60)) as cache:
            cache.execute("PRAGMA synchronous = OFF")
            cache.execute("CREATE TABLE IF NOT EXISTS texts (text TEXT PRIMARY KEY, embedding BLOB)")

            def stored(text: str) -> tuple[bytes] | None:
                return cache.execute("SELECT embedding FROM texts WHERE text = ?", (text,)).fetchone()

            missing = [text for text in dict.fromkeys(texts) if stored(text) is None]
            ids = [self._tokenize(text) for text in missing]
            for start in tqdm(range(0, len(ids), BATCH), "texts", unit="batch", delay=2, disable=None if ids else True):
                check()
                with self._session.borrow() as session:
                    embeddings = normalize(session.run(None, {"input": np.stack(ids[start : start + BATCH])})[0])
                rows = zip(missing[start : start + BATCH], map(np.ndarray.tobytes, embeddings), strict=True)
                with cache:
                    cache.executemany("INSERT OR REPLACE INTO texts VALUES (?, ?)", rows)
            return np.stack([np.frombuffer(row[0], np.float32) for row in map(stored, texts) if row])

    def _tokenize(self, text: str) -> np.ndarray:
        ids, limit = self._tokenizer.encode(text).ids, self._prepared.facts["context"]
        if len(ids) > limit:
            raise InputError(f"{text[:200]!r} is {len(ids)} tokens long, and {self._name} reads at most {limit}")
        return np.pad(ids, (0, limit - len(ids)), constant_values=self._prepared.facts["pad_id"]).astype(np.int64)

    @cached_property
    def _tokenizer(self) -> Tokenizer:
        tokenizer = Tokenizer.from_file(str(self._prepared.folder / "tokenizer.json"))
        tokenizer.no_truncation()
        tokenizer.no_padding()
        tokenizer.encode_special_tokens = True  # a text never holds a control token, however it is spelt
        return tokenizer
