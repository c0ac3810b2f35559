"""Embeds sentences from Debian's package descriptions with all-MiniLM-L6-v2, for make bench.

It needs onnxruntime, tokenizers 1.0 and huggingface_hub, and downloads the model. The descriptions
are a Translation-en file, as apt keeps one in /var/lib/apt/lists.
"""

import argparse
import re
from pathlib import Path

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from tokenizers import Tokenizer

MODEL = "Xenova/all-MiniLM-L6-v2"
DIMS = 384
BATCH = 64
SHORTEST, LONGEST = 20, 200  # characters


def sentences_of(descriptions: str) -> list[str]:
    """The distinct sentences, in the order of the packages. A description's first line is one."""
    found = []
    for title, body in re.findall(r"^Description-en: (.*)\n((?: .*\n)*)", descriptions, re.M):
        found += [title, *re.split(r"(?<=[.!?]) (?=[A-Z.])", " ".join(body.split()))]
    stripped = dict.fromkeys(sentence.lstrip(". ") for sentence in found)
    return [sentence for sentence in stripped if SHORTEST <= len(sentence) <= LONGEST]


def embed(sentences: list[str]) -> NDArray[np.float32]:
    """The mean of each sentence's tokens, of unit length."""
    tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json")).compile()
    model = onnxruntime.InferenceSession(hf_hub_download(MODEL, "onnx/model.onnx"))
    vectors = np.empty((len(sentences), DIMS), "f4")
    tokens = [np.trim_zeros(np.array(tokenizer.encode(each).ids)) for each in sentences]
    lengths = np.array([len(each) for each in tokens])
    for length in np.unique(lengths):  # a batch of one length needs no padding
        alike = np.flatnonzero(lengths == length)
        for rows in np.array_split(alike, len(alike) // BATCH + 1):
            ids = np.stack([tokens[row] for row in rows])
            inputs = {
                "input_ids": ids,
                "attention_mask": np.ones_like(ids),
                "token_type_ids": np.zeros_like(ids),
            }
            vectors[rows] = model.run(None, inputs)[0].sum(axis=1)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    return vectors


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("descriptions", type=Path)
    parser.add_argument("output", type=Path, help="a .npy file")
    parser.add_argument("--rows", type=int, default=100_000)
    args = parser.parse_args()
    sentences = sentences_of(args.descriptions.read_text())
    if len(sentences) < args.rows:
        parser.error(f"{args.descriptions} has only {len(sentences)} sentences")
    np.save(args.output, embed(sentences[: args.rows]))


if __name__ == "__main__":
    main()
