"""Small logs in each format, written for these tests. Each tells of mending `add` in `sums.py`."""

import gzip
import json
import zipfile
import zlib
from pathlib import Path

import zstandard

from bakeoff.core.errors import UserError
from bakeoff.datasets.logs.formats import read_logs

TASK = "add() subtracts. Mend it."
SYSTEM = "You mend code, and never touch the tests."
PATCH = "diff --git a/sums.py b/sums.py\n--- a/sums.py\n+++ b/sums.py\n@@ -1 +1 @@\n-a - b\n+a + b\n"


def save(name, content):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    if not isinstance(content, bytes):
        content = (content if isinstance(content, str) else json.dumps(content, indent=1)).encode()
    path.write_bytes(gzip.compress(content) if path.suffix == ".gz" else content)
    return path


def results(content, name="log.json"):
    """Each log in such a file, or the message that refuses it."""
    found = []
    try:
        for each in read_logs(save(name, content)):
            found.append(str(each) if isinstance(each, UserError) else each[0])
    except UserError as error:
        found.append(str(error))
    return found


def read(content, name="log.json"):
    [log] = results(content, name)
    assert not isinstance(log, str), log
    return log


def figures(trial):
    return trial.tool_calls, trial.tokens_in, trial.tokens_out, trial.cost_usd


def chat_call(call_id, name, **arguments):
    return {"id": call_id, "type": "function", "function": {"name": name, "arguments": json.dumps(arguments)}}


def openhands(model="small-1", task=TASK):
    def event(number, second, source, **fields):
        stamp = f"2025-03-01T10:{second // 60:02}:{second % 60:02}"
        return {"id": number, "timestamp": stamp, "source": source, **fields}

    def spent(tokens_in, tokens_out, cost):
        usage = {"prompt_tokens": tokens_in, "completion_tokens": tokens_out}
        return {"accumulated_cost": cost, "accumulated_token_usage": usage}

    def asked(call_id, command):
        message = {"tool_calls": [chat_call(call_id, "execute_bash", command=command)]}
        response = {"id": call_id, "model": model, "choices": [{"message": message}]}
        return {"function_name": "execute_bash", "tool_call_id": call_id, "model_response": response}

    def run(number, second, command, metrics):
        fields = {"tool_call_metadata": asked(f"c{number}", command), "llm_metrics": metrics}
        return event(
            number, second, "agent", action="run", args={"command": command, "thought": "Look."}, **fields
        )

    return [
        event(0, 0, "agent", action="system", args={"content": SYSTEM}),
        event(1, 1, "user", action="message", args={"content": task}),
        event(2, 1, "user", action="recall", args={"query": task}),
        event(3, 1, "environment", observation="recall", cause=2, content="Added context"),
        event(4, 3, "agent", action="think", args={"thought": "A sign."}, llm_metrics=spent(100, 10, 0.25)),
        run(5, 5, "pytset", spent(250, 30, 0.5)),
        event(
            6, 6, "agent", observation="run", cause=5, content="no", extras={"metadata": {"exit_code": 127}}
        ),
        run(7, 8, "sleep 9000", spent(450, 60, 0.75)),
        event(
            8,
            1008,
            "agent",
            action="finish",
            args={"final_thought": "Done."},
            llm_metrics=spent(700, 65, 1.0),
        ),
    ]


def openhands_output(task="sums__sums-1", **more):
    settings = {"llm_config": {"model": "small-1", "api_key": "the-key-in-the-config"}}
    wrapper = {"instance_id": task, "instruction": TASK, "test_result": {"git_patch": PATCH}}
    return wrapper | {"metadata": settings, "history": openhands(task=f"{TASK} {task}")} | more


def swe_agent(status="submitted", task=TASK):
    def asking(action, call):
        return {"role": "assistant", "content": "", "action": action, "agent": "main", "tool_calls": [call]}

    opening = [
        {"role": "system", "content": SYSTEM, "agent": "main"},
        {"role": "user", "content": [{"type": "text", "text": f"Your task: {task}"}], "agent": "main"},
    ]
    nudged = [*opening, {"role": "user", "content": "Call a tool."}]
    return {
        "trajectory": [
            {"action": "open sums.py", "observation": "a - b", "thought": "Look.", "execution_time": 0.5},
            {"action": "", "observation": "", "thought": "It is the sign.", "query": opening},
            {"action": "submit", "observation": PATCH, "thought": "", "query": nudged},
        ],
        "history": [
            *opening,
            asking("open sums.py", chat_call("c1", "open", path="sums.py")),
            {"role": "tool", "content": "a - b", "agent": "main"},
            asking("submit", chat_call("c2", "submit")),
        ],
        "info": {
            "exit_status": status,
            "submission": PATCH,
            "model_stats": {"instance_cost": 0.5, "tokens_sent": 900, "tokens_received": 40, "api_calls": 3},
        },
    }


def swe_agent_config(model="small-1", key="the-key-in-the-config"):
    config = {"agent": {"model": {"name": model, "api_key": key}}, "problem_statement": {"text": TASK}}
    return f"'{json.dumps(config)}'\n"


def mini_swe_agent(task="sums__sums-1", model="small-1", system=SYSTEM):
    def reply(text, second):
        usage = {"prompt_tokens": 100, "completion_tokens": 7}
        response = {"created": 1_750_000_000 + second, "usage": usage, "model": model}
        return {"role": "assistant", "content": text, "extra": {"response": response}}

    return {
        "trajectory_format": "mini-swe-agent-1",
        "instance_id": task,
        "info": {
            "exit_status": "Submitted",
            "submission": PATCH,
            "model_stats": {"instance_cost": 0.125, "api_calls": 3},
            "config": {"agent": {"system_template": system}},
        },
        "messages": [
            {"role": "system", "content": system},
            {"role": "user", "content": f"<pr_description>\n{TASK}\n</pr_description>\nWork in {task}."},
            reply("Look.\n\n```bash\ncat sums.py\n```", 0),
            {"role": "user", "content": "<returncode>0</returncode>\n<output>\na - b\n</output>"},
            reply("```bash\nls\n```\nand\n```bash\npwd\n```", 4),
            {"role": "user", "content": "Please always provide EXACTLY ONE action, found 2."},
            reply("Done.\n```bash\necho COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT\n```", 9),
            {"role": "user", "content": PATCH},
        ],
    }


def metagpt_record(second, where, text):
    return f"2025-03-01 10:{second // 60:02}:{second % 60:02}.000 | INFO     | metagpt.{where}:1 - {text}\n"


def metagpt():
    records, total = [("team:invest", "Investment: $3.0.")], 0

    def publish(sender, recipient, text):
        content = f"[Message] from {sender or 'User'} to {recipient}: {text}"
        message = {"content": content, "sent_from": sender, "send_to": ["<all>", recipient]}
        records.append(("environment.base_env:publish_message", f"publish_message: {json.dumps(message)}"))

    def ask(name, prompt, *replies):
        nonlocal total
        total += 0.125
        messages = [{"role": "system", "content": f"You are a worker, named {name}, your goal is {prompt}"}]
        messages += [{"role": "assistant", "content": reply} for reply in replies]
        bill = f"Total running cost: ${total:.3f} | Max budget: $3.000 | Current cost: $0.125"
        records.append(("provider.base_llm:aask", repr(messages)))
        records.append(("roles.role:run", "Idle(Architect): no news. waiting."))
        records.append(
            ("utils.cost_manager:update_cost", f"{bill}, prompt_tokens: 100, completion_tokens: 5")
        )

    def act(role, **commands):
        listed = [
            {"command_name": name.replace("_", ".", 1), "args": args} for name, args in commands.items()
        ]
        records.append(("roles.di.role_zero:_react", f"{role}: self.rc.state=0, will do RunCommand"))
        records.append(("roles.di.role_zero:_act", f"Commands: \n{listed!r}"))

    def outputs(*blocks):
        records.append(("roles.di.role_zero:_act", "Commands outputs: \n" + "\n\n".join(blocks)))

    publish("", "Lead", TASK)
    ask("Lead", "a side question")
    ask("Lead", "to lead the team and never to write code")
    act("Lead(Team Leader)", Team_publish={"send_to": "Dev"})
    publish("Lead", "Dev", "Mend add().")
    outputs("Command Team.publish executed")
    ask("Dev", "to write code")
    act("Dev(Engineer)", Editor_read={"path": "it's.py"}, Editor_edit={"all": True}, Plan_finish={})
    outputs(
        "Command Editor.read executed: a - b\n\nc", "Command Editor.edit executed: Traceback (most recent"
    )
    ask("Dev", "to write code", "I'll look.\n```json\n[Editor.read, Editor.edit, Plan.finish]\n```")
    act("Dev(Engineer)", Role_reply_to_human={"content": "Mended."})
    outputs("Command Role.reply_to_human executed: SUCCESS")
    publish("Dev", "Lead", "Finished.")
    records.append(("team:run", "All roles are idle."))
    return "".join(metagpt_record(second, *record) for second, record in enumerate(records))


def atif(name="mender", task=TASK, **more):
    call = {"tool_call_id": "c1", "function_name": "open", "arguments": {"path": "sums.py"}}
    looking = {
        "source": "agent",
        "timestamp": "2025-03-01T12:00:02+02:00",
        "message": "Look.",
        "reasoning_content": "A sign.",
        "tool_calls": [call],
        "observation": {"results": [{"source_call_id": "c1", "content": "a - b"}]},
        "metrics": {"prompt_tokens": 100, "completion_tokens": 10, "cost_usd": 0.25},
    }
    steps = [
        {"source": "system", "message": SYSTEM},
        {"source": "user", "timestamp": "2025-03-01T10:00:00Z", "message": [{"type": "text", "text": task}]},
        looking,
        {"source": "agent", "message": "Done.", "metrics": looking["metrics"].copy()},
    ]
    return {
        "schema_version": "ATIF-v1.6",
        "agent": {"name": name, "version": "1", "model_name": "small-1"},
        "steps": [{"step_id": number, **step} for number, step in enumerate(steps, 1)],
        "final_metrics": {"total_prompt_tokens": 300, "total_completion_tokens": 20, "total_cost_usd": 0.75},
    } | more


def inspect_sample(number=1, epoch=1, grade="C"):
    def called(span, message, refs):
        usage = {"input_tokens": 10, "output_tokens": 5, "input_tokens_cache_read": 20, "total_tokens": 35}
        output = {"choices": [{"message": message}], "usage": usage}
        return {"event": "model", "span_id": span, "input_refs": refs, "output": output}

    call = {"id": "c1", "function": "open", "arguments": {"path": "sums.py"}}
    thought = [{"type": "reasoning", "reasoning": "A sign."}, {"type": "text", "text": "Done."}]
    messages = [
        {"id": "m0", "role": "system", "content": SYSTEM},
        {"id": "m1", "role": "user", "content": "attachment://task", "source": "input"},
        {"id": "m2", "role": "assistant", "content": "", "tool_calls": [call]},
        {"id": "m3", "role": "tool", "content": "a - b", "tool_call_id": "c1"},
        {"id": "m4", "role": "assistant", "content": thought},
    ]
    usage = {"input_tokens": 30, "output_tokens": 15, "input_tokens_cache_read": 60, "total_tokens": 105}
    return {
        "id": number,
        "epoch": epoch,
        "input": f"{TASK} ({number})",
        "target": "a + b",
        "messages": messages,
        "events_data": {"messages": messages[:4]},
        "attachments": {"task": TASK},
        "events": [
            {"event": "span_begin", "id": "solve", "type": "agent", "name": "react"},
            called("solve", messages[2], [[0, 2]]),
            {"event": "tool", "span_id": "solve", "id": "c1", "result": "a - b", "working_time": 0.5},
            called("solve", messages[4], [[0, 4]]),
            {"event": "span_begin", "id": "grade", "type": "scorer", "name": "grader"},
            called("grade", {"role": "assistant", "content": "GRADE: C"}, []),
        ],
        "scores": {"grader": {"value": grade}},
        "metadata": {"level": "easy"},
        "model_usage": {"small-1": usage},
        "total_time": 5.0,
        "working_time": 4.0,
    }


def inspect(*samples, model="local/small-1", task="sums"):
    header = {"version": 2, "eval": {"task": task, "model": model, "run_id": f"{task} on {model}"}}
    return header | {"samples": list(samples) or [inspect_sample()]}


def inspect_archive(log, zstd=False):
    members = {"header.json": {name: value for name, value in log.items() if name != "samples"}}
    members |= {f"samples/{each['id']}_epoch_{each['epoch']}.json": each for each in log["samples"]}
    with zipfile.ZipFile("packed", "w", zipfile.ZIP_STORED if zstd else zipfile.ZIP_DEFLATED) as archive:
        for name, value in members.items():
            data = json.dumps(value).encode()
            # In two frames, as Inspect writes a large member. The directory is what tells the method.
            archive.writestr(
                name, zstandard.compress(data[:9]) + zstandard.compress(data[9:]) if zstd else data
            )
            if zstd:
                member = archive.getinfo(name)
                member.compress_type, member.file_size, member.CRC = 93, len(data), zlib.crc32(data)
    return Path("packed").read_bytes()


def tau_episode(task=1, trial=0, reward=1.0, wish="You want order 7 cancelled."):
    goal = {"instruction": wish, "actions": [{"name": "cancel", "kwargs": {"order": 7}}]}
    return {
        "task_id": task,
        "trial": trial,
        "reward": reward,
        "info": {"task": goal, "user_cost": 0.5, "reward_info": {}},
        "traj": [
            {"role": "system", "content": SYSTEM},
            {"role": "user", "content": "Cancel order 7."},
            {"role": "assistant", "content": None, "tool_calls": [chat_call("c1", "find", order="seven")]},
            {"role": "tool", "tool_call_id": "c1", "content": "Error: not found"},
            {"role": "assistant", "content": None, "tool_calls": [chat_call("c2", "cancel", order=7)]},
            {"role": "tool", "tool_call_id": "c2", "content": "cancelled"},
            {"role": "assistant", "content": "Done."},
        ],
    }


def chat(task=TASK):
    return [
        {"role": "developer", "content": SYSTEM},
        {"role": "user", "content": [{"type": "text", "text": task}]},
        {"role": "assistant", "content": None, "tool_calls": [chat_call("c1", "find", order=7)]},
        {"role": "tool", "tool_call_id": "c1", "content": "shipped"},
        {"role": "assistant", "content": "Done."},
    ]


def span(id, parent, start, end, attributes, trace="t1", library="client", **fields):
    """An OTLP request that holds one span."""
    values = [
        {"key": key, "value": {"intValue" if isinstance(value, int) else "stringValue": str(value)}}
        for key, value in attributes.items()
    ]
    times = {"startTimeUnixNano": str(10**18 + start * 10**9), "endTimeUnixNano": str(10**18 + end * 10**9)}
    one = {"traceId": trace, "spanId": id, "parentSpanId": parent, "attributes": values, **times, **fields}
    return {"resourceSpans": [{"scopeSpans": [{"scope": {"name": library}, "spans": [one]}]}]}


def genai_call(number, task=TASK):
    """The attributes of the first or second model call of `chat`."""
    messages = [
        {"role": "user", "parts": [{"type": "text", "content": task}]},
        {
            "role": "assistant",
            "parts": [{"type": "tool_call", "id": "c1", "name": "find", "arguments": {"order": 7}}],
        },
        {"role": "tool", "parts": [{"type": "tool_call_response", "id": "c1", "response": "shipped"}]},
        {"role": "assistant", "parts": [{"type": "text", "content": "Done."}]},
    ]
    return {
        "gen_ai.operation.name": "chat",
        "gen_ai.system_instructions": json.dumps([{"type": "text", "content": SYSTEM}]),
        "gen_ai.input.messages": json.dumps(messages[: 2 * number - 1]),
        "gen_ai.output.messages": json.dumps([messages[2 * number - 1]]),
        "gen_ai.usage.input_tokens": 100 * number,
        "gen_ai.usage.output_tokens": 10,
    }


def otlp():
    tool = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "find"}
    agent = {"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": "clerk"}
    return [
        span("m1", "a", 0, 1, genai_call(1)),
        span("x", "a", 1, 2, tool | {"gen_ai.tool.call.result": "shipped"}),
        span("m2", "a", 2, 3, genai_call(2)),
        span("a", "", 0, 3, agent | {"gen_ai.usage.input_tokens": 300}),
    ]


SAMPLES = {
    "otlp": (otlp, (1, 300, 20, None)),
    "messages": (
        lambda: {"messages": chat(), "usage": {"prompt_tokens": 90, "completion_tokens": 9}},
        (1, 90, 9, None),
    ),
    "openhands": (openhands, (2, 700, 65, 1.0)),
    "openhands output": (openhands_output, (2, 700, 65, 1.0)),
    "swe-agent": (swe_agent, (2, 900, 40, 0.5)),
    "mini-swe-agent": (mini_swe_agent, (2, 300, 21, 0.125)),
    "metagpt": (metagpt, (5, 400, 20, 0.5)),
    "atif": (atif, (1, 300, 20, 0.75)),
    "inspect": (inspect, (1, 60, 10, None)),
    "tau-bench": (lambda: [tau_episode()], (2, None, None, None)),
}
"""With the tool calls, tokens in, tokens out and cost of each."""
