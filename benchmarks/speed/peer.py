"""The peer: a hand-tuned redis-py and scikit-learn loop, as a process.

Batches of 1,000, raw replies, commands packed by hiredis, one XACK and one write for each batch.
"""

import json
import os
import sys
from pathlib import Path
from typing import Any

import hiredis
import redis
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import BernoulliNB

MESSAGES, VERDICTS = b"{streamfilter}:messages", b"{streamfilter}:verdicts"


def fit(texts: list[str], labels: list[str]) -> tuple[Any, Any]:
    vectorizer = CountVectorizer(binary=True)
    return vectorizer, BernoulliNB(binarize=None).fit(vectorizer.fit_transform(texts), labels)


def main(examples: Path) -> None:
    rows = [json.loads(line) for line in examples.read_bytes().splitlines()]
    vectorizer, model = fit([row["text"] for row in rows], [row["label"] for row in rows])
    names = [name.encode() for name in model.classes_]
    client: Any = redis.Redis.from_url(os.environ["STREAMFILTER_URL"], protocol=2)
    client.xgroup_create(MESSAGES, "peer", 0)
    link = client.connection_pool.get_connection()
    pack: Any = hiredis.pack_command
    read = pack((*b"XREADGROUP GROUP peer c COUNT 1000 BLOCK 500 STREAMS".split(), MESSAGES, b">"))
    while True:
        link.send_packed_command([read])
        if not (reply := link.read_response()):
            continue
        entries = reply[0][1]
        ids = [entry for entry, _ in entries]
        scores = model.predict_proba(vectorizer.transform([fields[1] for _, fields in entries]))
        labels = [names[best] for best in scores.argmax(axis=1).tolist()]
        highest = scores.max(axis=1).tolist()
        commands = [
            pack((b"XADD", VERDICTS, b"*", b"id", entry, b"entry", entry, b"label", label,
                  b"guess", label, b"probability", b"%.6f" % probability, b"model", b"1"))
            for entry, label, probability in zip(ids, labels, highest, strict=True)
        ]  # fmt: skip
        commands.append(pack((b"XACK", MESSAGES, b"peer", *ids)))
        link.send_packed_command([b"".join(commands)])
        for _ in commands:
            link.read_response()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
