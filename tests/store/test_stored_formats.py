"""What each format version stored opens whole. The files in formats/ are never made again.

Their messages are model-written. keys.json has each key as the commands that make it, in Latin-1.
"""

import json
from pathlib import Path

import pytest

from streamfilter import Classifier

FORMATS = sorted(Path(__file__).with_name("formats").iterdir())
NAME = "stored"


def assert_whole(site, folder):
    expected = json.loads((folder / "expected.json").read_text())
    assert site.lines("examples") == expected["examples"]
    assert site.json("check")["examples"] == len(expected["examples"])
    assert site.json("configure").items() >= expected["settings"].items()
    assert site.json("classify", "claim your prize", "--field", "age=2")["guess"] == "spam"
    assert site.redis.hexists(site.key(f"model:{site.generation}:examples"), "erased")
    assert site.teach(action="forget", id="m1")["outcome"] == "forgotten"
    site.run("check")


@pytest.mark.parametrize("folder", FORMATS, ids=lambda folder: folder.name)
def test_raw_keys(site, folder):
    for command, key, *arguments in json.loads((folder / "keys.json").read_text()):
        key = key.replace(f"{{{NAME}}}", f"{{{site.name}}}")
        site.redis.execute_command(command, key, *(each.encode("latin-1") for each in arguments))
    assert_whole(site, folder)


@pytest.mark.parametrize("folder", FORMATS, ids=lambda folder: folder.name)
def test_export(site, folder):
    site.run("import", folder / "export.jsonl")
    assert Classifier.load(folder / "export.jsonl").examples == site.json("status")["examples"]
    assert_whole(site, folder)
