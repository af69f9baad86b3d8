"""The child process of `ScoringPool`. It answers pickled requests until standard input ends."""

import pickle
import sys

from hubbub.models.inference import score_texts
from hubbub.models.pretrained import load_pretrained


def serve_requests(model_name: str) -> None:
    models = [load_pretrained(model_name)]
    while True:
        try:
            texts, tags = pickle.load(sys.stdin.buffer)
        except EOFError:
            return
        # Compressed to about the pipe's capacity, so that writing seldom waits for the parent.
        scores = score_texts(texts, tags, models).write_ipc(None, compression="lz4")
        pickle.dump(scores.getvalue(), sys.stdout.buffer)
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    serve_requests(sys.argv[1])
