"""What Studio does, through `langgraph_sdk`: an assistant of its own, updates, the thread's history, and a fork.

make studio
python examples/studio_client.py http://127.0.0.1:2024 alex "show me backpacks" "show me kettles"
"""

import sys

from langgraph_sdk import get_sync_client


def main(url: str, user: str, request: str, edited_request: str) -> str:
    client = get_sync_client(url=url)
    assistant = client.assistants.create("agent", name="No model", context={"model": "none"})["assistant_id"]
    thread = client.threads.create()["thread_id"]

    for part in client.runs.stream(thread, assistant, input={"request": request, "user": user}, stream_mode="updates"):
        if part.event == "updates":
            for node, update in part.data.items():
                print(f"{node} wrote {', '.join(update)}")

    history = client.threads.get_history(thread, limit=100)
    retrieved = next(state for state in history if state["next"] == ["extract"])["values"]["retrieved"]
    for habit in retrieved["habits"]:
        print(f"Retrieved: {habit['text']} ({habit['why']})")

    planned = next(state for state in history if state["next"] == ["review"])
    fork = client.threads.update_state(thread, {"request": edited_request}, checkpoint=planned["checkpoint"])
    forked = client.runs.wait(thread, assistant, checkpoint=fork["checkpoint"])
    for result in (history[0]["values"]["result"], forked["result"]):
        print(f"Run {result['run_id']}, {result['request']}: {result['status']}")
    return thread


if __name__ == "__main__":
    main(*sys.argv[1:])
