"""Fresh banks, their splits and degrees, the interactive form, and the reading of replies."""

import hashlib
import itertools
import json
import math
import pickle
import re
from collections import Counter
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
import transformers

import callfront as cf
from callfront.decoders.fresh_banks import split_of


def shaped(target, nuisance, sources):
    return cf.generate("independent", target=target, nuisance=nuisance, sources=sources)


BANK = shaped(3, 2, 6)


def rows_in(question, letter):
    """The rows that a prompt shows, by their number, as bit masks."""
    lines = re.findall(rf"^{letter}(\d+) = (.*)$", question, re.MULTILINE)
    return {int(number): sum(1 << int(w) for w in re.findall(r"w(\d+)", terms)) for number, terms in lines}


def masks(rows):
    return [sum(int(bit) << place for place, bit in enumerate(row)) for row in rows]


def values(rows, secret):
    return tuple((row & secret).bit_count() % 2 for row in rows)


def best_success(target, sources, width, guesses=1):
    """By listing every secret: each pattern of labels gets its likeliest targets."""
    seen = {}
    for secret in range(2**width):
        seen.setdefault(values(sources, secret), Counter())[values(target, secret)] += 1
    return Fraction(sum(count for one in seen.values() for _, count in one.most_common(guesses)), 2**width)


def best_under_caps(bank, calls, verifications):
    target, subsets = masks(bank.target), itertools.combinations(masks(bank.sources), calls)
    return max(best_success(target, subset, bank.target.shape[1], verifications + 1) for subset in subsets)


@pytest.mark.parametrize("options", [{}, {"calls": 3}, {"calls": 3, "curriculum": "greedy"}, {"sources": [4, 1]}])
def test_each_prompt_has_the_answer_and_the_optimum_that_brute_force_finds(options):
    problems, optima = cf.environment(BANK, fresh=True, size=40, **options), []
    for index, item in enumerate(problems):
        target, shown = (rows_in(item["question"], letter) for letter in "az")
        labels = tuple(map(int, re.search(r"are: (.*)", item["question"])[1].replace("(none)", "").split()))
        fitting = {values(target.values(), w) for w in range(32) if values(shown.values(), w) == labels}
        assert tuple(map(int, item["answer"].split())) in fitting and list(shown) == item["metadata"]["sources"]
        assert item.keys() == {"question", "answer", "metadata"} and item["metadata"]["optimum"] == 1 / len(fitting)
        optima.append(Fraction(1, len(fitting)))
        bank = problems.problem(index).bank
        assert bank.sources.shape == (6, 5) and best_success(masks(bank.target), [], 5) == Fraction(1, 8)
        if options == {"calls": 3}:
            assert optima[-1] == best_under_caps(bank, 3, 0)
    assert problems.optimum == sum(optima) / 40 and len(set(optima)) > 1
    assert len({item["question"] for item in problems}) == 40 and problems.distinct_prompts is None


@pytest.mark.parametrize("shape", [(1, 1, 2), (2, 0, 2), (1, 2, 3), (2, 1, 3)])
def test_the_splits_share_no_prompt_even_where_there_are_few(shape):
    def targets(split):
        choices = ({"seed": 0}, {"seed": 1, "calls": 0}, {"interactive": True}, {"degree": 1, "calls": 1})
        made = [cf.environment(shaped(*shape), fresh=True, split=split, size=40, **options) for options in choices]
        return {frozenset(rows_in(item["question"], "a").values()) for problems in made for item in problems}

    train, test = targets("train"), targets("test")
    assert train and test and not train & test


@pytest.mark.parametrize(("bits", "width"), [(1, 2), (2, 2), (1, 3), (2, 3), (3, 3), (1, 4), (1, 5), (1, 6), (2, 4)])
def test_even_the_smallest_shapes_have_targets_in_both_splits(bits, width):
    every = itertools.combinations(itertools.product((0, 1), repeat=width), bits)
    independent = [rows for rows in every if best_success(masks(rows), [], width) == Fraction(1, 2**bits)]
    assert {split_of(np.array(rows)) for rows in independent} == {"train", "test"}


@pytest.mark.parametrize("shape", [(3, 0, 4), (5, 1, 4), (4, 2, 9), (8, 3, 32), (6, 3, 62), (6, 3, 63), (4, 4, 12)])
def test_fresh_sources_are_as_good_as_those_of_plan(shape):
    for calls in (None, 2, 5):
        problems = cf.environment(shaped(*shape), fresh=True, calls=calls, size=15)
        for problem in map(problems.problem, range(15)):
            best = cf.plan(problem.bank) if calls is None else cf.plan(problem.bank, calls=calls, verifications=0)
            assert (len(problem.setting.sources), problem.setting.optimum) == (
                best.calls,
                2 ** (best.resolved - shape[0]),
            )


def test_a_noisy_bank_is_refused():
    for errors in ({"noise": 0.1}, {"false_accept": 0.1}):
        for verb in (cf.environment, cf.train, lambda bank: cf.ruler(bank, "exact")):
            with pytest.raises(cf.InputError, match="has noise"):
                verb(cf.Bank(["10"], ["11", "01"], **errors))


def test_an_item_depends_only_on_its_seed_and_index():
    problems = cf.environment(shaped(8, 3, 32), fresh=True, split="test", size=10**9, seed=7)
    other = cf.generate("clustered", target=8, nuisance=3, sources=32, seed=5)
    at_once = cf.environment(other, fresh=True, split="test", size=20, seed=7, time_limit=600, threads=2)
    assert list(at_once) == problems[:20] and pickle.loads(pickle.dumps(problems))[-1] == problems[10**9 - 1]
    assert hashlib.sha256(json.dumps(problems[:20]).encode()).hexdigest()[:16] == "f7a93bc0577fe7c1"


@pytest.mark.parametrize("degree", [1, 2, 3, 4])
def test_the_largest_xor_degree_is_the_one_asked_for_and_the_sources_are_still_the_best(degree):
    problems = cf.environment(shaped(4, 2, 8), fresh=True, split="test", degree=degree, calls=4, size=8)
    for index, item in enumerate(problems):
        known, found = list(rows_in(item["question"], "z").values()), []
        for row in rows_in(item["question"], "a").values():
            subsets = (some for size in range(1, 8) for some in itertools.combinations(known, size))
            found.append(next((len(some) for some in subsets if np.bitwise_xor.reduce(some) == row), 0))
            known.append(row)
        assert max(found) == degree
        assert item["metadata"]["optimum"] == best_under_caps(problems.problem(index).bank, 4, 0)


def test_a_fixed_bank_counts_its_distinct_prompts():
    bank = cf.Bank(["100"], ["110", "010", "100", "001"])
    for sources in ([], [0, 1, 2], [0, 1, 3]):
        problems = cf.environment(bank, sources, size=200)
        assert problems.distinct_prompts == len({item["question"] for item in problems})


def test_a_stop_keeps_only_problems_whose_plan_is_proved():
    for options in ({"fresh": True}, {"interactive": True}):
        problems = cf.environment(shaped(32, 24, 256), calls=40, time_limit=0, threads=1, **options)
        assert (problems.stopped, list(problems)) == ("time limit", [])
    score = cf.ruler(BANK, "exact", fresh=True, time_limit=0)
    assert score.problems == 0 and math.isnan(score.bits_used) and "not scored" in score.to_html()


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"split": "test"}, "give fresh too"),
        ({"fresh": True, "split": "dev"}, "train"),
        ({"fresh": True, "degree": 2, "calls": 0}, "no bank of this shape"),
        ({"fresh": True, "prompt": "{labels}"}, "never shows the bank"),
        ({"fresh": True, "prompt": lambda sources, labels: "?"}, "three arguments"),
        ({"fresh": True, "curriculum": "best"}, "planner"),
        ({"verifications": 1}, "give interactive"),
        ({"interactive": True, "sources": [0]}, "chooses its sources"),
        ({"interactive": True, "prompt": "{target} {sources} {labels}"}, "unknown field 'labels'"),
    ],
)
def test_bad_options(options, words):
    with pytest.raises(cf.InputError, match=words):
        cf.environment(BANK, **options)


def test_the_ruler_on_the_test_split():
    problems, asked = cf.environment(BANK, fresh=True, split="test", calls=3, size=60, seed=2), []

    def half_sure(bank, sources, labels):
        asked.append((masks(bank.target), list(labels)))
        fitting = masks(bank.candidates(dict(zip(sources, labels, strict=True))))
        return [1 / 16 + (target in fitting) / (2 * len(fitting)) for target in range(8)]

    score, optimum = cf.ruler(problems, half_sure), problems.optimum
    assert asked == [(list(rows_in(one["question"], "a").values()), one["metadata"]["labels"]) for one in problems]
    assert score.bits_delivered == pytest.approx(3 + math.log2(optimum)) and score.problems == 60
    assert score.bits_used == pytest.approx(3 + math.log2(1 / 16 + optimum / 2))
    assert score.interval[0] < score.bits_used < score.interval[1]
    assert score == cf.ruler(BANK, half_sure, fresh=True, calls=3, size=60, seed=2) == pickle.loads(pickle.dumps(score))

    exact = cf.ruler(BANK, "exact", fresh=True, calls=3, size=10, curricula=True, sweep=True)
    assert [one.curriculum for one in exact.curricula] == ["planner", "greedy", "random", "none"]
    assert exact.fraction_used == 1 and exact.sweep[3].bits_used == exact.bits_used > exact.curricula[2].bits_used
    fixed = cf.environment(BANK, [0, 2], prompt="{facts}")
    assert cf.ruler(fixed, "exact") == cf.ruler(BANK, "exact", [0, 2])
    for given, learner, options, words in [
        (problems, lambda sources, labels: [], {}, "three arguments"),
        (problems, cf.load(Path(__file__).parents[1] / "stored/v1/model.safetensors"), {}, "only the bank that"),
        (problems, "exact", {"calls": 1}, "its own problems"),
        (BANK, "exact", {"size": 5}, "give fresh too"),
    ]:
        with pytest.raises(cf.InputError, match=words):
            cf.ruler(given, learner, **options)


def planner(question, episode):
    """Read the bank and the caps from the prompt, and follow `plan`."""
    rows = ([[row >> place & 1 for place in range(5)] for row in rows_in(question, kind).values()] for kind in "az")
    calls, verifications = map(int, re.findall(r"allowed: (\d+)", question))
    result = cf.plan(cf.Bank(*rows), calls=calls, verifications=verifications)
    run = result.policy.run(
        lambda source: int(re.search(r"= (\d)", episode.call_source(source))[1]),
        lambda guess: episode.verify(" ".join(map(str, guess))) == "Accepted.",
    )
    return "Answer: " + " ".join(map(str, run.answer))


def test_the_interactive_optimum_is_exact_and_the_planner_earns_it():
    problems = cf.environment(BANK, fresh=True, interactive=True, calls=2, verifications=1, size=400)
    for index in range(20):
        assert problems[index]["metadata"]["optimum"] == best_under_caps(problems.problem(index).bank, 2, 1)
    played = problems.play(planner)
    assert (
        played.interval[0] < played.optimum == pytest.approx(problems.optimum) and played.optimum < played.interval[1]
    )
    assert played.calls <= 2 and played.verifications <= 1

    def tries_everything(question, episode):
        for guess in itertools.product("01", repeat=3):
            episode.verify(" ".join(guess))

    assert problems.play(tries_everything).success == np.mean([item["answer"] == "0 0 0" for item in problems])


@pytest.mark.parametrize("caps", [{}, {"calls": 1}, {"verifications": 0}, {"verifications": 1}])
def test_a_cap_that_is_left_out_is_the_least_that_does_best(caps):
    problems = cf.environment(BANK, fresh=True, interactive=True, size=10, **caps)
    for index, row in enumerate(problems.rows()):
        bank, calls, verifications = problems.problem(index).bank, row["calls"], row["verifications"]
        best = best_under_caps(bank, caps.get("calls", 6), caps.get("verifications", 8))
        assert row["optimum"] == best == best_under_caps(bank, calls, verifications)
        assert "calls" in caps or not calls or best_under_caps(bank, calls - 1, verifications) < best
        assert "verifications" in caps or not verifications or best_under_caps(bank, calls, verifications - 1) < best


def test_a_senseless_request_costs_nothing_and_a_cap_holds():
    episode = cf.Episode()
    episode.reset(answer="0 1", labels=[1, 0], calls=1, verifications=1)
    assert all("no such source" in episode.call_source(source) for source in (-1, 2, None, 0.5, True, [0, 1]))
    assert all("one guess" in episode.verify(guess) for guess in ("0", "0 1 or 1 1", "0 1\n1 1", None))
    assert episode.call_source("z1").startswith("z1 = 0") and episode.verify([1, 1]).startswith("Rejected")
    assert episode.verify("0 1") == "No verifications are left." and not episode.accepted


def test_trl_runs_the_tools_and_pays_the_reward(tmp_path):
    """TRL's own loop renders the tools, parses and runs the calls, and logs. Only the sampling is scripted."""
    from datasets import Dataset
    from tokenizers import Tokenizer, decoders, models, pre_tokenizers
    from trl import GRPOConfig, GRPOTrainer
    from trl.chat_template_utils import qwen3_chat_template

    letters = Tokenizer(models.BPE({one: n for n, one in enumerate(sorted(pre_tokenizers.ByteLevel.alphabet()))}, []))
    letters.pre_tokenizer, letters.decoder = pre_tokenizers.ByteLevel(add_prefix_space=False), decoders.ByteLevel()
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=letters, eos_token="<|im_end|>", pad_token="<|endoftext|>", chat_template=qwen3_chat_template
    )
    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
    config = transformers.LlamaConfig(vocab_size=len(tokenizer), max_position_embeddings=4096, **sizes)
    model = transformers.AutoModelForCausalLM.from_config(config)
    problems = cf.environment(cf.Bank(["10"], ["11", "01"]), interactive=True, calls=2, verifications=0, size=2)
    prompts = []

    def scripted(prompt_ids, *_, **__):
        replies = []
        for rollout, text in enumerate(tokenizer.batch_decode(prompt_ids)):
            prompts.append(text)
            seen = re.findall(r"z\d = (\d)\. Calls left", text)
            call = json.dumps({"name": "call_source", "arguments": {"source": len(seen)}})
            wrong = rollout == 0
            final = f"Answer: {(seen.count('1') + wrong) % 2}."
            replies.append((f"<tool_call>\n{call}\n</tool_call>" if len(seen) < 2 else final) + "<|im_end|>")
        return tokenizer(replies)["input_ids"], None, None

    settings = {"max_steps": 1, "per_device_train_batch_size": 4, "num_generations": 2, "max_completion_length": 600}
    plain = {"use_cpu": True, "bf16": False, "gradient_checkpointing": False, "save_strategy": "no", "report_to": []}
    with pytest.warns(UserWarning, match="experimental"):
        trainer = GRPOTrainer(
            model,
            problems.reward,
            GRPOConfig(tmp_path, logging_steps=1, **settings, **plain),
            Dataset.from_list(problems.rows()),
            processing_class=tokenizer,
            environment_factory=cf.Episode,
        )
    trainer._generate_single_turn = scripted
    trainer.train()
    logged = trainer.state.log_history[0]
    assert (logged["reward"], logged["optimum"], logged["tools/call_frequency"]) == (0.75, 1, 2)
    assert re.findall(r'"function": \{"name": "(\w+)"', prompts[0]) == ["call_source", "verify"]
    with pytest.raises(cf.InputError, match="environment_factory"):
        problems.reward([], ["0"], answer=["0"], labels=[[0, 0]], verifications=[0])


@pytest.mark.parametrize(
    "reply",
    [
        "0 1 1.",
        "**0 1 1**",
        "[0, 1, 1]",
        "```text\n0 1 1\n```",
        "a0 = 0, a1 = 1, and a2 = 1.",
        r"\boxed{011}",
        r"The labels are 1 0 1, so $$\boxed{\text{0 1 1}}$$.",
        r"Final answer: \( \boxed{0\ 1\,1} \)",
        r"\[ \boxed{a_0 = 0, \quad a_{1} = 1, \quad a_2 = 1} \]",
        r"\boxed{(a_0, a_1, a_2) = (0, 1, 1)}",
        "Answer: 0 1 1",
        pytest.param("Answer: 0 1 1 then " + "0 " * 20_000 + "02", id="a long run"),
        "w0 ^ w1 = 1\n\n**Final Answer:** `0 1 1`.",
        "### Answer\n0 1 1",
        "Both 1 1 1 and 0 1 1 fit. The answer is 0 1 1.",
        "ANSWER: 0, 1, 1\n\n1. First z0 = 1, so a0 is 0.",
        "Answer: 0 1 1\n\\boxed{0 1 1}",
    ],
)
def test_an_answer_is_read_as_models_write_it(reply):
    score = cf.environment(BANK, [0]).score_answer
    assert [score(reply, {"answer": answer}) for answer in ("0 1 1", "1 1 1")] == [1, 0]


@pytest.mark.parametrize(
    "reply",
    [
        r"\boxed{0 1 1} \boxed{1 1 1}",
        r"\boxed{0 1 1 \text{ or } 1 1 1}",
        r"\boxed{011, 111}",
        r"\boxed{0 1 1} or 1 1 1",
        r"1 1 1 or $\boxed{0 1 1}$",
        "1 1 1\nAnswer: 0 1 1",
        "Answer: 0 1 1\nAnswer: 1 1 1",
        "Answer: 0 1 1\n1 1 1",
        "Answer: 0 1 1\n\n1 1 1\n0 0 0",
        "Answer: 0 1 1. It could also be 1 1 1.",
        "Answer: 0 1 1 (or 1 1 1)",
        "Answer: 0 1 1/0",
        "Answer: 0 1 1\n\\boxed{1 1 1}",
        "0 1 1. 1 1 1.",
        "Answer: 0 1 12",
        "Answer: 0 1 1.5",
        "The answer is not 0 1 1.",
        "a1 = 0, a0 = 1, a2 = 1",
    ],
)
def test_two_answers_or_none_earn_nothing(reply):
    score = cf.environment(BANK, [0]).score_answer
    assert [score(reply, {"answer": answer}) for answer in ("0 1 1", "1 1 1")] == [0, 0]


def test_the_commands(command, small, small_file, tmp_path):
    out, options = tmp_path / "problems.jsonl", ["--fresh", "--split", "test", "--degree", 2, "--size", 5]
    same = {"fresh": True, "split": "test", "degree": 2, "size": 5}
    assert "its own bank" in command("environment", small_file, *options, "--interactive", "--out", out).out
    assert list(map(json.loads, out.read_text().splitlines())) == cf.environment(small, interactive=True, **same).rows()
    assert "4 distinct prompts" in command("environment", small_file, "--sources", "a,x", "--out", out).out
    assert command("environment", small_file, "--interactive", "--form", "reasoning-gym").refused("no tools")
    arguments = ["ruler", small_file, "--learner", "exact", *options]
    assert command(*arguments, "--json").json["bits_used"] == cf.ruler(small, "exact", **same).bits_used
    assert "(100%) delivered on the test split" in command(*arguments, "--sweep", "--report", tmp_path / "a.html").out
