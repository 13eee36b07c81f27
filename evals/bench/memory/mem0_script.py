"""mem0's side of the memory benchmark. A script for an environment of its own: it imports nothing of asusual.

Arguments: a JSON file with the job, and a scratch folder. It prints its figures as JSON.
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
    fastembed, described = import_module("fastembed"), import_module("fastembed.common.model_description")
    name = job["embedder"]
    if name.lower() not in {known["model"].lower() for known in fastembed.TextEmbedding.list_supported_models()}:
        source = described.ModelSource(hf=name)
        fastembed.TextEmbedding.add_custom_model(name, described.PoolingType.MEAN, True, source, dim=384)
    memory = import_module("mem0").Memory.from_config(
        {
            "embedder": {"provider": "fastembed", "config": {"model": name}},
            "vector_store": {"provider": "chroma", "config": {"path": str(folder / "chroma")}},
            # With `infer=False` it is never called, but mem0 will not start without one.
            "llm": {"provider": "openai", "config": {"api_key": "unused"}},
            "history_db_path": str(folder / "history.db"),
        }
    )
    # As asusual loads it. onnxruntime's spinning threads would count against mem0's CPU time.
    memory.embedding_model.dense_model = fastembed.TextEmbedding(name, threads=1)
    return memory


def _bulk_insert(memory: Any, texts: list[str]) -> None:
    """Straight into its vector store, untimed: `add` would take a quarter of an hour for 100,000."""
    distinct = sorted(set(texts), key=len)
    vectors = dict(zip(distinct, memory.embedding_model.dense_model.embed(distinct, batch_size=32), strict=True))
    for start in range(0, len(texts), INSERT_BATCH_SIZE):
        some = texts[start : start + INSERT_BATCH_SIZE]
        memory.vector_store.insert(
            vectors=[vectors[text] for text in some],
            payloads=[{"data": text, "user_id": USER} for text in some],
            ids=[str(uuid.uuid4()) for _ in some],
        )


def main(job: dict[str, Any], folder: Path) -> dict[str, float]:
    memory, texts, timed = _open_mem0(job, folder), job["texts"], job["timed"]
    memory.add("warm-up", user_id=USER, infer=False)
    seconds = cpu = 0.0
    half = min(timed, len(texts)) // 2
    for some, is_timed in ((texts[:half], True), (texts[half:-half], False), (texts[-half:], True)):
        if not is_timed:
            _bulk_insert(memory, some)
            continue
        began, used = time.perf_counter(), time.process_time()
        # Many in one call is its quickest way.
        memory.add([{"role": "user", "content": text} for text in some], user_id=USER, infer=False)
        seconds, cpu = seconds + time.perf_counter() - began, cpu + time.process_time() - used
    waits = []
    for query in job["queries"]:
        began = time.perf_counter()
        if not memory.search(query, top_k=10, filters={"user_id": USER})["results"]:
            raise RuntimeError(f"mem0 found nothing for {query!r}")
        waits.append(time.perf_counter() - began)
    return {"events_a_second": 2 * half / seconds, "events_a_cpu_second": 2 * half / cpu, "p50_ms": median(waits) * 1e3}


if __name__ == "__main__":
    print(json.dumps(main(json.loads(Path(sys.argv[1]).read_text(encoding="utf-8")), Path(sys.argv[2]))))
