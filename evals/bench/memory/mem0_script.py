"""mem0's side of the memory benchmark. It runs in an environment of its own, so it cannot import asusual.

Its arguments are a JSON file that describes the job, and a scratch folder. It prints its measurements as JSON.
"""

import json
import sys
import time
import uuid
from importlib import import_module
from pathlib import Path
from statistics import median
from typing import Any

USER = "bench"
INSERT_BATCH_SIZE = 2000


def _open_mem0(job: dict[str, Any], folder: Path) -> Any:
    fastembed, descriptions = import_module("fastembed"), import_module("fastembed.common.model_description")
    name = job["embedder"]
    if name.lower() not in {known["model"].lower() for known in fastembed.TextEmbedding.list_supported_models()}:
        source = descriptions.ModelSource(hf=name)
        fastembed.TextEmbedding.add_custom_model(name, descriptions.PoolingType.MEAN, True, source, dim=384)
    memory = import_module("mem0").Memory.from_config(
        {
            "embedder": {"provider": "fastembed", "config": {"model": name}},
            "vector_store": {"provider": "chroma", "config": {"path": str(folder / "chroma")}},
            # With `infer=False` it is never called, but mem0 will not start without one.
            "llm": {"provider": "openai", "config": {"api_key": "unused"}},
            "history_db_path": str(folder / "history.db"),
        }
    )
    # One thread, as in asusual. onnxruntime's spinning threads would otherwise count against mem0's CPU time.
    memory.embedding_model.dense_model = fastembed.TextEmbedding(name, threads=1)
    return memory


def _bulk_insert(memory: Any, texts: list[str]) -> None:
    """Fills mem0's vector store directly. `add` would take a quarter of an hour for 100,000 texts."""
    distinct = sorted(set(texts), key=len)
    vectors = dict(zip(distinct, memory.embedding_model.dense_model.embed(distinct, batch_size=32), strict=True))
    for start in range(0, len(texts), INSERT_BATCH_SIZE):
        batch = texts[start : start + INSERT_BATCH_SIZE]
        memory.vector_store.insert(
            vectors=[vectors[text] for text in batch],
            payloads=[{"data": text, "user_id": USER} for text in batch],
            ids=[str(uuid.uuid4()) for _ in batch],
        )


def main(job: dict[str, Any], folder: Path) -> dict[str, float]:
    memory, texts, timed = _open_mem0(job, folder), job["texts"], job["timed"]
    memory.add("warm-up", user_id=USER, infer=False)
    seconds = cpu = 0.0
    half = min(timed, len(texts)) // 2
    for batch, is_timed in ((texts[:half], True), (texts[half:-half], False), (texts[-half:], True)):
        if not is_timed:
            _bulk_insert(memory, batch)
            continue
        started, cpu_started = time.perf_counter(), time.process_time()
        # One call with many messages is mem0's fastest way to add them.
        memory.add([{"role": "user", "content": text} for text in batch], user_id=USER, infer=False)
        seconds, cpu = seconds + time.perf_counter() - started, cpu + time.process_time() - cpu_started
    latencies = []
    for query in job["queries"]:
        started = time.perf_counter()
        if not memory.search(query, top_k=10, filters={"user_id": USER})["results"]:
            raise RuntimeError(f"mem0 found nothing for {query!r}")
        latencies.append(time.perf_counter() - started)
    return {
        "events_a_second": 2 * half / seconds,
        "events_a_cpu_second": 2 * half / cpu,
        "p50_ms": median(latencies) * 1e3,
    }


if __name__ == "__main__":
    print(json.dumps(main(json.loads(Path(sys.argv[1]).read_text(encoding="utf-8")), Path(sys.argv[2]))))
