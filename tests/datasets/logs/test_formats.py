import json
from collections import Counter
from pathlib import Path

import pytest

from bakeoff.core.transcript import replies, tool_uses
from tests.bench import events
from tests.datasets.logs import samples
from tests.datasets.logs.samples import PATCH, SAMPLES, SYSTEM, TASK, figures, read, results, save


def uses(trial):
    return [
        (use.called.call.name, use.returned and use.returned.text, use.returned and use.returned.failed)
        for use in tool_uses(trial.events)
    ]


@pytest.mark.parametrize("name", SAMPLES)
def test_a_format_is_told_by_content_and_gives_its_figures(name):
    make, expected = SAMPLES[name]
    trial = read(make(), "mystery.dat").trial
    assert figures(trial) == expected
    assert trial.status == "ok" and trial.answer
    assert events(trial, "prompted")[0].message.role == "system"
    assert events(trial, "said")[0].actor == "user"


def test_openhands_running_totals_become_each_steps_own_share():
    trial = read(samples.openhands()).trial
    assert [event.reply.usage.tokens_in for event in replies(trial.events)] == [100, 150, 200, 250]
    assert replies(trial.events)[0].reply.thinking == "A sign."
    assert uses(trial) == [("execute_bash", "no\n[exit code 127]", True), ("execute_bash", None, None)]


def test_a_long_gap_is_waiting_and_a_replay_is_told_to_skip_it():
    trial = read(samples.openhands()).trial
    assert (trial.seconds, trial.waited, trial.started) == (308, 700, "2025-03-01T10:00:00.000+00:00")
    assert [(event.topic, event.time) for event in events(trial, "noted")] == [("resumed", 1008)]


def test_openhands_without_metrics_has_unknown_tokens_and_cost():
    older = [
        {name: value for name, value in event.items() if name != "llm_metrics"}
        for event in samples.openhands()
    ]
    assert figures(read(older).trial) == (2, None, None, None)


def test_two_openhands_actions_from_one_reply_are_one_turn():
    log = samples.openhands()
    for action in (log[5], log[7]):
        action["tool_call_metadata"]["total_calls_in_response"] = 2
        action["tool_call_metadata"]["model_response"]["id"] = "the same"
    assert [len(event.reply.calls) for event in replies(read(log).trial.events)] == [0, 2, 0]


def test_an_openhands_delegates_work_is_credited_to_it():
    log = samples.openhands()
    log.insert(5, {"id": 20, "source": "agent", "action": "delegate", "args": {"agent": "Browser"}})
    log.insert(8, {"id": 21, "source": "agent", "observation": "delegate", "cause": 20, "content": "Seen."})
    trial = read(log).trial
    assert [event.actor for event in events(trial, "tool_called")] == ["agent", "Browser", "agent"]
    assert uses(trial)[0] == ("delegate", "Seen.", None)


def test_openhands_evaluation_output_has_a_task_a_patch_and_an_outcome_on_each_line():
    lines = [
        samples.openhands_output("sums__sums-1", report={"resolved": True}),
        samples.openhands_output("sums__sums-2", error="Agent reached maximum iteration."),
        samples.openhands_output("sums__sums-3", error="RateLimitError", history=None),
    ]
    solved, stopped, crashed = results("".join(json.dumps(line) + "\n" for line in lines), "output.jsonl")
    assert (solved.case.task_id, solved.trial.evidence["outcome"]) == ("sums__sums-1", True)
    assert solved.trial.evidence["patch"] == PATCH
    assert stopped.trial.status == "limit" and "outcome" not in stopped.trial.evidence
    assert (crashed.trial.status, crashed.trial.tool_calls) == ("error", None)


def test_swe_agent_takes_the_task_and_model_from_the_config_beside_it():
    save("sums__sums-1.config.yaml", samples.swe_agent_config())
    log = read(samples.swe_agent(), "sums__sums-1.traj.gz")
    assert (log.case.task_id, log.case.prompt, log.contender.model) == ("sums__sums-1", TASK, "small-1")


def test_a_broken_config_costs_only_what_it_held():
    save("one.config.yaml", '\'{"agent": ')
    log = read(samples.swe_agent(), "one.traj")
    assert log.case.prompt == f"Your task: {TASK}" and "config file cannot be read" in log.remarks[0]


def test_a_swe_agent_turn_without_an_action_is_a_step_but_no_call_and_tool_time_is_no_duration():
    trial = read(samples.swe_agent()).trial
    assert [len(event.reply.calls) for event in replies(trial.events)] == [1, 0, 1]
    assert events(trial, "tool_called")[0].call.arguments == {"path": "sums.py"}
    assert [event.text for event in events(trial, "noted")] == ["Call a tool."]
    assert len(events(trial, "prompted")) == 1, "the prompt that each step repeats is stored once"
    assert (trial.seconds, events(trial, "tool_returned")[0].seconds) == (None, 0.5)


def test_swe_agent_with_only_a_history():
    trial = read({"history": samples.swe_agent()["history"]}).trial
    assert figures(trial) == (2, None, None, None)
    assert uses(trial) == [("open", "a - b", None), ("submit", None, None)]


@pytest.mark.parametrize(
    ("stated", "status"),
    [
        ("submitted (exit_cost)", "limit"),
        ("exit_context", "truncated"),
        ("exit_api", "error"),
        ("exit_format", "failed"),
    ],
)
def test_how_the_agent_was_stopped_is_the_status(stated, status):
    trial = read(samples.swe_agent(stated)).trial
    assert (trial.status, trial.evidence["patch"]) == (status, PATCH) and stated in trial.problem


def test_a_refused_mini_swe_agent_reply_is_a_step_but_no_call():
    log = read(samples.mini_swe_agent())
    assert [len(event.reply.calls) for event in replies(log.trial.events)] == [1, 0, 1]
    assert uses(log.trial)[0] == ("bash", "a - b\n", False)
    assert (log.case.prompt, log.trial.seconds, log.trial.evidence["patch"]) == (TASK, 9, PATCH)


def test_live_swe_agent_is_told_from_mini_swe_agent():
    live = samples.mini_swe_agent(system="Think of tools you can create.")
    assert [read(each).contender.label for each in (live, samples.mini_swe_agent())] == [
        "live-swe-agent",
        "mini-swe-agent",
    ]


def test_a_bare_list_of_messages_is_told_from_any_other_chat():
    bare = [
        {"role": each["role"], "content": each["content"]} for each in samples.mini_swe_agent()["messages"]
    ]
    assert figures(read(bare).trial) == (2, None, None, None)
    other = read([{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hi"}])
    assert (read(bare).contender.agent, other.contender.agent) == ("mini-swe-agent", "chat")


def test_mini_swe_agent_2_with_tool_calls_and_with_the_responses_api():
    def extra(*commands):
        return {"actions": [{"command": command} for command in commands]}

    usage = {"usage": {"prompt_tokens": 10, "completion_tokens": 1}}
    log = samples.mini_swe_agent() | {"info": {"exit_status": "LimitsExceeded", "submission": "out of steps"}}
    log["messages"][2:] = [
        {"role": "assistant", "content": None, "extra": extra("ls", "pwd") | {"response": usage}},
        {"role": "tool", "content": "sums.py", "extra": {"returncode": 0}},
        {"role": "tool", "content": "/", "extra": {"returncode": 0}},
        {
            "role": "user",
            "content": "No tool call.",
            "extra": {"interrupt_type": "FormatError", "response": usage},
        },
        {
            "object": "response",
            "output": [],
            "usage": {"input_tokens": 5, "output_tokens": 2},
            "extra": extra("id"),
        },
        {"type": "function_call_output", "output": "root", "extra": {"returncode": 0}},
        {"role": "exit", "content": "LimitsExceeded"},
    ]
    trial = read(log).trial
    assert [text for _, text, _ in uses(trial)] == ["sums.py", "/", "root"]
    assert (figures(trial), trial.status, trial.evidence) == ((3, 25, 4, None), "limit", {})


def test_metagpt_keeps_who_acted_and_who_told_whom():
    log = read(samples.metagpt())
    trial = log.trial
    assert Counter(event.actor for event in replies(trial.events)) == {"Lead": 1, "Dev": 2}
    assert [(event.actor, event.recipient, event.text) for event in events(trial, "said")] == [
        ("user", "Lead", TASK),
        ("Lead", "Dev", "Mend add()."),
        ("Dev", "Lead", "Finished."),
    ]
    assert "never to write code" in events(trial, "prompted")[0].message.text
    assert (log.case.prompt, trial.answer, trial.model_calls) == (TASK, "Mended.", 4)
    assert {name: spend.tokens_in for name, spend in trial.actors.items()} == {"Lead": 200, "Dev": 200}


def test_metagpt_commands_get_their_share_of_the_output_and_their_reasoning():
    trial = read(samples.metagpt()).trial
    assert uses(trial)[1:4] == [
        ("Editor.read", "a - b\n\nc", False),
        ("Editor.edit", "Traceback (most recent", True),
        ("Plan.finish", None, None),
    ]
    assert [event.reply.text for event in replies(trial.events)] == ["", "I'll look.", ""]


def test_an_older_log_that_a_metagpt_agent_printed_is_output_and_not_records():
    bill = next(line for line in samples.metagpt().splitlines() if "Total running" in line)
    trial = read(samples.metagpt().replace("\nc\n", f"\n{bill.replace('2025', '2024')}\n")).trial
    assert figures(trial) == SAMPLES["metagpt"][1] and "Total running" in uses(trial)[1][1]


def test_metagpt_commands_are_parsed_and_never_run():
    text = samples.metagpt().replace("{'all': True}", "open('ran', 'w')")
    assert "not a whole Python literal" in results(text)[0] and not Path("ran").exists()


def test_a_metagpt_log_that_stops_early_says_so_and_one_cut_inside_a_line_is_refused():
    text = samples.metagpt()
    trial = read(text[: text.index("2025", text.index("Plan.finish"))]).trial
    assert (trial.status, trial.problem) == ("failed", "The log ends before the agent finished.")
    assert "cut off" in results(text[: text.rindex("prompt_tokens") + 17])[0]


def test_several_metagpt_runs_in_one_file_are_separate_logs():
    later = samples.metagpt().replace(" 10:", " 12:").replace("Mend it", "Mend it again")
    first, second = results(samples.metagpt() + later, "20250301.txt")
    assert figures(first.trial) == figures(second.trial) == SAMPLES["metagpt"][1]
    assert first.case.key != second.case.key


def test_atif_keeps_thinking_and_times_across_zones():
    trial = read(samples.atif()).trial
    assert (replies(trial.events)[0].reply.thinking, trial.seconds) == ("A sign.", 2)
    assert figures(read(samples.atif(final_metrics=None)).trial) == (1, 200, 20, 0.5)


def test_atif_sub_agents_count_and_paths_elsewhere_are_never_opened():
    save("elsewhere.json", samples.atif("stranger"))
    log = samples.atif(subagent_trajectories=[samples.atif("reader", trajectory_id="t1")])
    references = [{"trajectory_id": "t1"}, {"trajectory_path": "../elsewhere.json"}]
    log["steps"][2]["observation"]["results"][0]["subagent_trajectory_ref"] = references
    found = read(log, "logs/one.json")
    assert [event.actor for event in events(found.trial, "tool_called")] == ["agent", "reader"]
    assert "not beside it" in found.remarks[0]


def test_inspect_leaves_the_graders_work_out_and_counts_cached_tokens_once():
    log = read(samples.inspect())
    assert [(event.reply.thinking, event.reply.text) for event in replies(log.trial.events)] == [
        ("", ""),
        ("A sign.", "Done."),
    ]
    assert [event.text for event in events(log.trial, "said")] == [TASK]
    assert (log.trial.seconds, log.trial.waited, log.case.labels["level"]) == (4, 1, "easy")
    included = samples.inspect_sample() | {"events": []}
    included["model_usage"]["small-1"]["total_tokens"] = 45
    trial = read(samples.inspect(included)).trial
    assert figures(trial) == (1, 30, 15, None) and uses(trial) == [("open", "a - b", False)]


def test_an_inspect_sub_agent_has_a_span_of_its_own():
    sample = samples.inspect_sample()
    inner = {"event": "span_begin", "id": "inner", "parent_id": "solve", "type": "agent", "name": "helper"}
    sample["events"][3:3] = [
        inner,
        sample["events"][3] | {"span_id": "inner"},
        {"event": "span_end", "id": "inner"},
    ]
    trial = read(samples.inspect(sample)).trial
    assert [event.actor for event in replies(trial.events)] == ["agent", "helper", "agent"]
    assert [(event.actor, event.recipient) for event in events(trial, "span_ended")] == [("helper", "agent")]


@pytest.mark.parametrize(
    ("grade", "outcome", "value"), [("C", True, 1), ("I", False, 0), ("P", None, 0.5), (1, None, 1)]
)
def test_only_a_grade_of_right_or_wrong_is_an_outcome_but_every_score_is_kept(grade, outcome, value):
    log = read(samples.inspect(samples.inspect_sample(grade=grade)))
    assert log.trial.evidence.get("outcome") is outcome
    assert [(score.name, score.value) for score in log.scores] == [("inspect_grader", value)]


@pytest.mark.parametrize("zstd", [False, True])
def test_an_eval_archive_reads_like_the_json(zstd):
    log = samples.inspect(
        samples.inspect_sample(1, 1), samples.inspect_sample(1, 2), samples.inspect_sample(2, 1)
    )
    packed = results(samples.inspect_archive(log, zstd), "log.eval")
    assert [each.model_dump() for each in packed] == [each.model_dump() for each in results(log)]
    assert [(each.case.id, each.trial.repeat) for each in packed] == [("1", 0), ("1", 1), ("2", 0)]


def test_tau_bench_has_reference_calls_and_the_users_cost_is_not_the_agents():
    log = read([samples.tau_episode(reward=0.0)], "small-retail.json")
    assert [(call.name, call.arguments) for call in log.case.calls] == [("cancel", {"order": 7})]
    assert uses(log.trial) == [("find", "Error: not found", True), ("cancel", "cancelled", False)]
    assert (log.trial.evidence["outcome"], log.trial.cost_usd, log.contender.label) == (
        False,
        None,
        "small-retail",
    )
    assert events(log.trial, "prompted")[0].message.text == SYSTEM


def test_a_tau_bench_episode_lost_to_the_provider_has_no_outcome_but_has_its_task():
    lost = {"task_id": 1, "trial": 1, "reward": 0.0, "traj": [], "info": {"error": "litellm.RateLimitError"}}
    fine, crashed = results([samples.tau_episode(), lost])
    assert (crashed.trial.status, crashed.trial.evidence, crashed.case.key) == ("error", {}, fine.case.key)


def test_tasks_that_only_share_a_number_do_not_pair():
    assert read([samples.tau_episode()]).case.key != read([samples.tau_episode(wish="Book a seat.")]).case.key


@pytest.mark.parametrize(
    ("name", "task"),
    [
        ("sums__sums-12.json.gz", "sums__sums-12"),
        ("run1_sums__sums-12_final.json", "sums__sums-12"),
        ("sums__sums-12/attempt.json", "sums__sums-12"),
        ("fix-login/logs/trajectory.json", "fix-login"),
        ("fix-login.v2.json", "fix-login.v2"),
    ],
)
def test_a_log_without_a_task_id_goes_by_its_name(name, task):
    assert read(samples.openhands(), name).case.task_id == task
