"""Load `dialrl serve` on loopback: turns a second, their latency, and its memory over time.

    python -m scripts.bench.serve_load [RUN]

It takes under 5 minutes. Each user sends the next request as soon as the last is answered.
"""

import argparse
import asyncio
import json
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import quantiles
from typing import Any

import psutil

USERS = 100
SCRIPTS = {
    "acts": [
        [["inform(area=north)", 0.7], ["inform(area=south)", 0.2]],
        [["inform(pricerange=cheap)", 0.9]],
        [["affirm()", 0.8], ["negate()", 0.1]],
        [["inform(food=dontcare)", 0.6], ["inform(food=italian)", 0.3]],
        [["reqalts()", 1.0]],
        [["request(phone)", 0.9]],
        [["bye()", 1.0]],
    ],
    "text": [
        "hello, I am looking for somewhere in the north",
        "something cheap please",
        "any food",
        "anything else?",
        "what about italian in the centre",
        "what is the phone number?",
        "thanks, bye",
    ],
}


async def _user(port: int, kind: str, turns: int, tickets: Iterator[Any], waits: list) -> None:
    """One dialogue for each ticket. Only a whole one is rated; the others are left open."""
    reader, writer = await asyncio.open_connection("127.0.0.1", port)

    async def post(path: str, body: dict[str, Any]) -> dict[str, Any]:
        text = json.dumps(body)
        head = f"Host: localhost\r\nContent-Type: application/json\r\nContent-Length: {len(text)}"
        writer.write(f"POST /dialogues{path} HTTP/1.1\r\n{head}\r\n\r\n{text}".encode())
        headers = await reader.readuntil(b"\r\n\r\n")
        answer = await reader.readexactly(int(re.findall(rb"content-length: (\d+)", headers)[0]))
        if not headers.startswith(b"HTTP/1.1 200"):
            raise RuntimeError(f"{path}: {answer.decode()}")
        return json.loads(answer)

    for _ in tickets:
        id = (await post("", {}))["id"]
        for number, said in enumerate(SCRIPTS[kind][:turns], 1):
            began = time.perf_counter()
            answer = await post(f"/{id}/turns", {kind: said, "turn": number})
            waits.append(time.perf_counter() - began)
            if answer["done"]:
                await post(f"/{id}/rating", {"success": True})
                break
    writer.close()


def load(port: int, kind: str, turns: int, dialogues: int, until: float) -> list[float]:
    """The seconds that each turn took. It stops after so many dialogues, or at the time `until`."""
    tickets, waits = (n for n in range(dialogues) if time.monotonic() < until), list[float]()

    async def together() -> None:
        users = (_user(port, kind, turns, tickets, waits) for _ in range(USERS))
        await asyncio.wait_for(asyncio.gather(*users), until - time.monotonic() + 120)

    asyncio.run(together())
    return waits


def measure(server: psutil.Process, port: int, options: argparse.Namespace) -> Iterator[str]:
    for kind, script in SCRIPTS.items():
        began, cpu = time.monotonic(), sum(server.cpu_times()[:2])
        waits = load(port, kind, len(script), 100_000, began + options.seconds)
        wall, cpu = time.monotonic() - began, sum(server.cpu_times()[:2]) - cpu
        yield (
            f"{kind}: {len(waits) / wall:.0f} turns a second, 99% within "
            f"{1000 * quantiles(waits, n=100)[-1]:.0f} ms, "
            f"{1000 * cpu / len(waits):.2f} ms of the server's CPU each"
        )
    sizes, held, until = [], 0, time.monotonic() + 230
    for _ in range(10):
        held += len(load(port, "acts", 1, options.dialogues // 10, until))
        sizes.append(f"{server.memory_info().rss / 2**20:.0f}")
    yield f"MB after each tenth of {held:,} abandoned dialogues: {' '.join(sizes)}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", nargs="?", help="on `restaurants`; by default a new slotq")
    parser.add_argument("--seconds", type=float, default=10, help="for acts, and again for text")
    parser.add_argument("--dialogues", type=int, default=100_000, help="to watch memory over")
    options, dialrl = parser.parse_args(), [sys.executable, "-m", "dialrl"]
    with tempfile.TemporaryDirectory() as folder:
        if not (run := options.run):
            run = str(Path(folder) / "run")
            training = ["train", "algo=slotq", "noise=0.15", "train.dialogues=200", f"out={run}"]
            subprocess.run([*dialrl, *training], check=True, stdout=subprocess.DEVNULL)
        serving = ["serve", f"checkpoint={run}", "port=0", f"store={folder}/load.db", "rate=100000"]
        with subprocess.Popen([*dialrl, *serving], stdout=subprocess.PIPE, text=True) as server:
            try:
                port = int(re.findall(r"127\.0\.0\.1:(\d+)", server.stdout.readline())[0])
                print("; ".join(measure(psutil.Process(server.pid), port, options)))
            finally:
                server.terminate()


if __name__ == "__main__":
    main()
