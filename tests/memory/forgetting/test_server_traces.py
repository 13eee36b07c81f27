import psycopg

from asusual.memory.index.shared import COLLECTION_META_KEY

from support.visits import shopping

SAMPLES = "SELECT COUNT(*) FROM pg_stats WHERE schemaname = %s AND tablename = 'sites' AND attname = 'skills'"


def test_postgres_keeps_no_samples_of_skills(servers, database, agent):
    memory = agent.memory("kim")
    memory.add(shopping())
    with psycopg.connect(database, autocommit=True) as server:
        (schema,) = server.execute("SELECT nspname FROM pg_namespace WHERE nspname LIKE 'asusual_kim_%'").fetchone()

        def is_sampled():
            server.execute(f"ANALYZE {schema}.sites")
            return server.execute(SAMPLES, [schema]).fetchone() != (0,)

        assert not is_sampled()
        # As in a schema that an earlier release created.
        server.execute(f"ALTER TABLE {schema}.sites ALTER skills SET STATISTICS -1")
        assert is_sampled()
        memory.forget(matching="vase")
        assert not is_sampled()


def test_an_inner_product_collection_on_a_chroma_server_is_replaced(servers, agent):
    """With that distance, Chroma writes uninitialised memory to disk."""
    memory, server = agent.memory("kim"), agent._runtime.stores._chroma
    memory.add(shopping())
    name = memory._store.database.meta()[COLLECTION_META_KEY]
    metadata = server.call("GET", f"/{name}")["metadata"]
    server.call("DELETE", f"/{name}")
    earlier = {"epoch": metadata["epoch"], "upto": metadata["upto"]}
    server.call("POST", "", {"name": name, "metadata": earlier, "configuration": {"hnsw": {"space": "ip"}}})

    assert "Vase" in memory.recall("vase", k=1)[0].title
    assert server.call("GET", f"/{name}")["configuration_json"]["hnsw"]["space"] == "cosine"
