"""Write a parser's first inputs into a folder: seeds.py PARSER FOLDER."""

import json
import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
SCHEMA = {
    "properties": {"a": {"type": "string", "x-mcp-header": "A", "pattern": "^a", "minLength": 1}},
    "anyOf": [{"items": {"$ref": "#"}, "uniqueItems": True}, {"not": {"multipleOf": 2}}],
    "unevaluatedProperties": False,
}
FIXED = {
    "sse": ["\ufeffid: 1\r\nevent: e\rretry: 5\ndata: a\ndata\n\n:c\n\n"],
    "headers": ["=?base64?w6k=?=", json.dumps(SCHEMA)],
    "templates": ["file://{a}{/b*}{.c:2}{;d}{?e,f}{&g}{#h} file://1/2/3.4;d=5?e=%36&g#7", "{+a} b"],
    "config": [(ROOT / "docs/mcp.example.json").read_text().replace("ile", "")],
    "state": ["\x10\x11A"],
    "schemas": [json.dumps([SCHEMA, {"a": "a", "b": [1, 1.0]}])],
}


def messages() -> list[str]:
    """Every message of the snapshots, each with its method."""
    text = "\n\n".join(path.read_text() for path in ROOT.glob("snapshots/*/*.snap"))
    found = re.findall(r"^## (\S+) .*\n((?:.+\n)+)", text, re.MULTILINE)
    return [json.dumps({"method": method, **json.loads(body)}) for method, body in found]


if __name__ == "__main__":
    folder = Path(sys.argv[2])
    folder.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(FIXED.get(sys.argv[1]) or messages()):
        (folder / f"seed-{number}").write_text(seed)
