#!/usr/bin/env python3
"""Build mcp-strata, rmcp and the floor, and measure them side by side. Linux only.

Usage: run.py [servers|growth|clients|footprint] [OPTIONS FOR drive]
"""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
OURS = ROOT / "target/release"
THEIRS = ROOT / "target/yardstick/release"
CALLS = 30_000


def output(*words: object, cwd: Path = ROOT) -> str:
    return subprocess.check_output([str(word) for word in words], cwd=cwd, text=True)


def build() -> None:
    cargo = ["cargo", "build", "--quiet", "--release", "--locked"]
    output(*cargo, "--package=mcp-strata-tests", "--bin=bench-server", "--bin=bench-client")
    output(*cargo, "--target-dir", THEIRS.parent, cwd=HERE)


def servers(options: list[str], scale: int = 1) -> None:
    build()
    peers = [f"rmcp={THEIRS}/peer-rmcp", f"strata={OURS}/bench-server", f"floor={THEIRS}/floor"]
    environment = {**os.environ, "SCALE": str(scale), "FILLER_TOOLS": str(100 * scale)}
    words = [f"{THEIRS}/drive", "--rounds", "5", *options, *(peers if scale == 1 else peers[1:2])]
    subprocess.run(words, env=environment, check=True)


def growth(options: list[str]) -> None:
    """Ours alone, with ten times the tools, message size, sessions and running time."""
    servers(["--rounds", "1", "--seconds", "8", *options], scale=10)


def clients(_: list[str]) -> None:
    build()
    programs = {"rmcp": THEIRS / "client-rmcp", "strata": OURS / "bench-client"}
    costs: dict[str, list[float]] = {name: [] for name in programs}
    for _round in range(5):
        for name, program in programs.items():
            costs[name].append(int(output(program, CALLS, THEIRS / "floor").split()[0]) / CALLS / 1000)
    for name, samples in costs.items():
        print(f"client {name}: {statistics.median(samples):.2f} cpu µs/call")


def footprint(_: list[str]) -> None:
    """A clean release build of the README's server, and of the same on rmcp."""
    rmcp = 'rmcp = { version = "3.16", features = ["transport-io"] }'
    strata = f'mcp-strata = {{ path = "{ROOT}/crates/mcp-strata" }}'
    for name, dependency, source, lock in [
        ("rmcp", rmcp, HERE / "footprint/rmcp.rs", HERE),
        ("strata", strata, ROOT / "crates/mcp-strata/examples/calculator.rs", ROOT),
    ]:
        with tempfile.TemporaryDirectory() as temporary:
            folder = Path(temporary)
            (folder / "src").mkdir()
            shutil.copy(source, folder / "src/main.rs")
            shutil.copy(lock / "Cargo.lock", folder)
            (folder / "Cargo.toml").write_text(
                f'[package]\nname = "server"\nedition = "2024"\n[dependencies]\n{dependency}\n'
                'schemars = "1"\nserde = { version = "1", features = ["derive"] }\n'
                'tokio = { version = "1", features = ["macros", "rt-multi-thread"] }\n'
                "[profile.release]\nstrip = true\n"
            )
            tree = output("cargo", "tree", "--quiet", "--prefix=none", "--no-dedupe", cwd=folder)
            start = time.monotonic()
            output("cargo", "build", "--quiet", "--release", "--target-dir=target", cwd=folder)
            seconds = time.monotonic() - start
            size = (folder / "target/release/server").stat().st_size / 2**20
            print(f"{name}: {seconds:.0f} s, {len(set(tree.splitlines())) - 1} crates, {size:.2f} MiB")


if __name__ == "__main__":
    modes = {mode.__name__: mode for mode in (servers, growth, clients, footprint)}
    mode, *rest = sys.argv[1:] or ["servers"]
    if mode not in modes:
        sys.exit(__doc__)
    modes[mode](rest)
