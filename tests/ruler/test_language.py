"""Hugging Face models and the training environment."""

import itertools
import json
import math
from fractions import Fraction

import numpy as np
import pytest
import torch
import transformers
from tokenizers import Tokenizer, models, processors

import callfront as cf
from callfront.decoders.cosets import Cosets
from callfront.decoders.networks import language
from callfront.decoders.ruler import measure
from callfront.search.driver import Driver

SMOL = "HuggingFaceTB/SmolLM2-135M-Instruct"
SHAPE = {"hidden_size": 16, "num_hidden_layers": 2, "vocab_size": 64, "bos_token_id": 0, "eos_token_id": 0}
ATTENTION = {"num_attention_heads": 2, "num_key_value_heads": 1, "intermediate_size": 16, "initializer_range": 0.5}
CONFIGS = {
    "llama": transformers.LlamaConfig(**SHAPE, **ATTENTION),
    "sliding": transformers.MistralConfig(**SHAPE, **ATTENTION, sliding_window=4),
    "alibi": transformers.BloomConfig(**SHAPE, n_head=2, initializer_range=0.5),
    "recurrent": transformers.MambaConfig(**SHAPE, initializer_range=0.5),
}
BANK = cf.Bank(["1000", "0100", "0010"], ["1001", "0001", "0110"])


def tiny(kind="llama", merged=()):
    """A random model whose tokens are letters, and any pairs in `merged`."""
    letters = ["<end>", *"01 :=>abc"]
    vocabulary = {token: number for number, token in enumerate(letters + ["".join(pair) for pair in merged])}
    tokenizer = Tokenizer(models.BPE(vocabulary, list(merged)))
    torch.manual_seed(0)
    model = transformers.AutoModelForCausalLM.from_config(CONFIGS[kind]).eval()
    return model, transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer, eos_token="<end>")


@torch.no_grad()
def whole_passes(model, encode, bits):
    """Each target's log-probability, and the mass outside at each prefix, from a whole pass for each text."""

    def logs(prefix):
        tokens = torch.tensor(encode(" ".join(map(str, prefix))))
        return model(tokens[None]).logits[0, :-1].log_softmax(1)[torch.arange(len(tokens) - 1), tokens[1:]].sum().item()

    every = {prefix: logs(prefix) for size in range(bits + 1) for prefix in itertools.product((0, 1), repeat=size)}
    both = {prefix: np.logaddexp(every[*prefix, 0], every[*prefix, 1]) for prefix in every if len(prefix) < bits}
    targets = [target[::-1] for target in itertools.product((0, 1), repeat=bits)]
    totals = [sum(every[target[: i + 1]] - both[target[:i]] for i in range(bits)) for target in targets]
    return totals, {prefix: 1 - math.exp(mass - every[prefix]) for prefix, mass in both.items()}


@pytest.mark.parametrize("kind", CONFIGS)
@pytest.mark.parametrize("merged", [(), ((" ", "0"),), ((" ", "0"), (" ", "1"), (" 1", " 1"))])
def test_shared_caches_score_as_whole_passes(kind, merged, monkeypatch):
    monkeypatch.setattr(language, "_CACHED_TOKENS", 40)  # So that branches are split into several batches.
    monkeypatch.setattr(language, "_MIN_PASS_TOKENS", 3)  # And the prompt is read in several pieces.
    monkeypatch.setattr(language, "PASS_WORK", 0)
    model, tokenizer = tiny(kind, merged)
    cosets, labels = Cosets(BANK, (0, 1)), np.array([[0, 1], [1, 1], [0, 1]])
    logs, outside = cf.LanguageModel(model, tokenizer, prompt="abc:{labels}=>").log_probabilities(
        cosets, labels, Driver()
    )
    for row, ours, mass in zip(labels, logs, outside, strict=True):
        start = "abc:{} {}=>".format(*row)
        totals, lost = whole_passes(model, lambda text: tokenizer.encode(f"{start} {text}".strip()), 3)  # noqa: B023
        assert ours == pytest.approx(totals, abs=2e-3)
        if len(merged) < 3:
            true = [(row[0] ^ row[1], second) for second in (0, 1)]
            assert mass == pytest.approx(np.mean([lost[bits[:i]] for bits in true for i in range(3)]), abs=1e-4)


@pytest.mark.parametrize("opening", ["", "<end> ", "<end> > "])
@pytest.mark.parametrize("closing", ["", " <end>", " <end> > >"])
def test_tokens_that_a_tokenizer_prepends_are_read_and_those_it_appends_are_not(opening, closing):
    model, tokenizer = tiny()
    ids = tokenizer.get_vocab()
    special = [(token, ids[token]) for token in ("<end>", ">")]
    tokenizer.backend_tokenizer.post_processor = processors.TemplateProcessing(f"{opening}$A{closing}", None, special)
    assert len(tokenizer.encode("a")) == 1 + len((opening + closing).split())

    def encode(answer):
        return [ids[token] for token in (*opening.split(), *f"a:1= {answer}".strip())]

    learner = cf.LanguageModel(model, tokenizer, prompt="a:{labels}=")
    logs, _ = learner.log_probabilities(Cosets(BANK, [0]), np.array([[1]]), Driver())
    assert logs[0] == pytest.approx(whole_passes(model, encode, 3)[0], abs=2e-3)


def test_a_language_model_makes_no_pass_after_ctrl_c_and_uses_only_idle_cores(small, monkeypatch):
    monkeypatch.setattr(language, "PASS_WORK", 0)  # So that the tiny model counts as a large one.
    model, tokenizer = tiny()
    learner, threads = cf.LanguageModel(model, tokenizer, prompt="a:{labels}="), []
    model.register_forward_hook(lambda *_: threads.append(torch.get_num_threads()))
    for idle, expected in ((1, 1), (8, 2)):
        monkeypatch.setattr(language, "idle_cores", lambda idle=idle: idle)
        threads.clear()
        cf.ruler(small, learner, [0], threads=2)
        assert set(threads) == {expected} and len(threads) > 1 and torch.get_num_threads() == 1
    threads.clear()
    driver = Driver(threads=1)
    model.register_forward_hook(lambda *_: setattr(driver, "stopped", "interrupted"))
    assert measure(small, learner, driver, sources=[0]).secrets == 0 and len(threads) == 1


def test_a_folder_is_scored_but_its_code_and_pickles_are_never_run(command, small_file, tmp_path):
    folder, prompt = tmp_path / "model", tmp_path / "prompt.txt"
    model, tokenizer = tiny()
    model.save_pretrained(folder), tokenizer.save_pretrained(folder)
    prompt.write_bytes(b"\xef\xbb\xbfa:{labels}=\r\n")
    command("--version")  # Drops the progress bars of saving.
    arguments = ["ruler", small_file, "--learner", folder, "--prompt", prompt]
    expected = cf.ruler(cf.load(small_file), cf.LanguageModel(model.train(), tokenizer), prompt="a:{labels}=")
    assert command(*arguments, "--json").json["bits_used"] == pytest.approx(expected.bits_used) and model.training
    assert "fell outside the two answers" in command(*arguments).out

    config = json.loads((folder / "config.json").read_text())
    (folder / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    own = {"model_type": "own", "auto_map": {"AutoConfig": "own.C", "AutoModelForCausalLM": "own.M"}}
    (folder / "config.json").write_text(json.dumps(config | own))
    assert command(*arguments).refused("never runs") and not (tmp_path / "ran").exists()
    (folder / "config.json").write_text(json.dumps(config | {"num_hidden_layers": 3}))
    assert command(*arguments).refused("not a whole causal")
    (folder / "config.json").write_text(json.dumps(config))
    (folder / "model.safetensors").unlink()
    torch.save(model.state_dict(), folder / "pytorch_model.bin")
    assert command(*arguments).refused("safetensors")
    assert command("ruler", small_file, "--learner", "no such/model/here").refused("cannot be loaded", "give exact")


def test_a_language_model_reads_each_fresh_problem_s_own_prompt():
    model, tokenizer = tiny()

    def prompt(bank, sources, labels):
        return ":".join("".join(map(str, row)) for row in (*bank.target, *bank.sources[list(sources)], labels)) + "="

    problems, chances = cf.environment(BANK, fresh=True, split="test", size=3, prompt=prompt), []
    for index, item in enumerate(problems):
        logs, _ = whole_passes(model, lambda text: tokenizer.encode(f"{item['question']} {text}".strip()), 3)  # noqa: B023
        replies = dict(zip(item["metadata"]["sources"], item["metadata"]["labels"], strict=True))
        chances.append(
            np.exp([logs[np.dot(one, (1, 2, 4))] for one in problems.problem(index).bank.candidates(replies)])
        )
    expected = 3 + math.log2(np.mean([one.mean() for one in chances]))
    assert cf.ruler(problems, cf.LanguageModel(model, tokenizer)).bits_used == pytest.approx(expected, abs=5e-3)


def test_bad_prompts_and_bad_models(small):
    model, tokenizer = tiny()
    learner = cf.LanguageModel(model, tokenizer)
    for prompt, words in [
        ("{label}", "unknown field 'label'"),
        ("abc", "never shows the labels"),
        (lambda sources, labels: None, "return some text"),
        ("a" * 3000 + "{labels}", "reads 2048"),
    ]:
        with pytest.raises(cf.InputError, match=words):
            cf.ruler(small, learner, prompt=prompt)
    with pytest.raises(cf.InputError, match="k ≤ 12"):
        cf.ruler(cf.generate("independent"), learner)
    with pytest.raises(cf.InputError, match="tokenizer"):
        cf.ruler(small, model)
    encoder = transformers.BertLMHeadModel(transformers.BertConfig(**SHAPE, **ATTENTION))
    with pytest.raises(cf.InputError, match="no causal model"):
        cf.LanguageModel(encoder, tokenizer)
    model.lm_head.weight.data[:] = math.nan
    with pytest.raises(cf.InputError, match="NaN"):
        cf.ruler(small, learner)


@pytest.fixture(scope="module")
def smol():
    from huggingface_hub import snapshot_download

    try:
        snapshot_download(SMOL, allow_patterns=["*.json", "*.txt", "model.safetensors"])
    except Exception as error:
        pytest.skip(f"{SMOL} cannot be downloaded: {type(error).__name__}")
    return cf.LanguageModel(SMOL, device="cpu")


def test_smollm2_is_scored_as_by_whole_passes(smol):
    bank = cf.Bank(["10", "01"], ["10"])
    result = cf.ruler(bank, smol, [0])
    assert (
        smol._resumes
        and result.exhaustive
        and -2 < result.bits_used <= result.bits_delivered == 1
        and 0 < result.outside_mass < 1
    )

    def encode(answer):
        chat = [{"role": "user", "content": "Say 1 and any bit."}]
        return smol.tokenizer.encode(
            smol.tokenizer.apply_chat_template(chat, tokenize=False, add_generation_prompt=True) + answer
        )

    learner = cf.LanguageModel(smol.model, smol.tokenizer, prompt="Say {labels} and any bit.")
    logs, _ = learner.log_probabilities(Cosets(bank, [0]), np.array([[1]]), Driver())
    assert logs[0] == pytest.approx(whole_passes(smol.model, encode, 2)[0], abs=1e-3)


def test_grpo_in_trl_trains_smollm2_on_the_exact_reward(smol, tmp_path):
    from datasets import Dataset
    from trl import GRPOConfig, GRPOTrainer

    problems = cf.environment(cf.Bank(["1"], ["1"]), [0], size=8, prompt="0 or 1? {labels}. 1=1, 0=0, {labels}=")
    smol.model.requires_grad_(False).model.norm.requires_grad_(True)  # Keeps the test short.
    before = smol.model.model.norm.weight.clone()
    settings = {"max_steps": 3, "per_device_train_batch_size": 8, "num_generations": 4, "max_completion_length": 1}
    plain = {"use_cpu": True, "bf16": False, "gradient_checkpointing": False, "save_strategy": "no", "report_to": []}
    trainer = GRPOTrainer(
        smol.model,
        problems.reward,
        GRPOConfig(tmp_path, learning_rate=1e-3, logging_steps=1, **settings, **plain),
        Dataset.from_list(problems.rows()),
        processing_class=smol.tokenizer,
    )
    trainer.train()
    rewards = [entry["reward"] for entry in trainer.state.log_history if "reward" in entry]
    assert len(rewards) == 3 and 0 < np.mean(rewards) < 1 and not torch.equal(before, smol.model.model.norm.weight)


def test_the_best_policy_earns_the_optimum_and_no_list_is_paid():
    problems = cf.environment(BANK, [0, 1], size=2000, seed=3)
    assert problems.optimum == Fraction(1, 4) and problems[5:6] == [problems[5 - 2000]] and len(problems) == 2000
    best = [" ".join(map(str, next(BANK.candidates(dict(enumerate(one["metadata"]["labels"])))))) for one in problems]
    answers = [row["answer"] for row in problems.rows()]
    assert np.mean(problems.reward([], best, answer=answers, trainer_state=None)) == pytest.approx(0.25, abs=0.03)
    assert answers[1:50] != [one["answer"] for one in cf.environment(BANK, [0, 1], size=49, seed=4)]

    right = answers[0]
    paid = [right, f" {right.replace(' ', '')}\n", right.replace(" ", ", "), f"1 1 1 1, so <answer>{right}</answer>"]
    every = [" ".join(bits) for bits in itertools.product("01", repeat=3)]
    unpaid = ["\n".join(every), "".join(f"<answer>{one}</answer>" for one in every), f"{right} 0", f"not {right}", ""]
    chats = [[{"role": "assistant", "content": reply}] for reply in paid + unpaid]
    assert problems.reward([], chats, answer=[right] * 9) == [1] * 4 + [0] * 5
    with pytest.raises(cf.InputError, match="answer column"):
        problems.reward([], chats)


@pytest.mark.parametrize(
    ("reply", "reward"),
    [
        ("<think>Hmm.</think>0 1 1", 1),
        ("\n<think>\n1 1 1? <answer>0 0 0</answer>? No.\n</think>\n\n0 1 1\n", 1),
        ("<think>I must use <answer> tags.</think>So <answer>011</answer>", 1),
        ("<think>1</think> <think>0</think> 0 1 1", 1),
        ("The template opened this block. 1 1 1?</think>0 1 1", 1),
        ("<reasoning>1 1 1</reasoning>0 1 1", 1),
        ("<think>0 1 1</think>1 1 1", 0),
        ("<think><answer>0 1 1</answer></think>", 0),
        ("<think><answer>0 1 1</answer>", 0),
        ("<think></think>0 1 1 or 1 1 1", 0),
        ("<think></think><answer>1 1 1</answer><answer>0 1 1</answer>", 0),
        ("1 1 1<think></think>0 1 1", 0),
        ("0 <think></think> 1 1", 0),
        ("<think></think>1 1 1</think>0 1 1", 0),
    ],
)
def test_only_what_is_outside_the_reasoning_is_judged(reply, reward):
    forms = [reply, [{"content": reply}], [{"content": [{"type": "text", "text": reply}]}], [{"role": "assistant"}]]
    assert cf.environment(BANK, [0]).reward([], forms, answer=["0 1 1"] * 4) == [reward] * 3 + [0]


def test_an_inverted_source_is_shown_as_it_replies():
    bank = cf.Bank(["1"], ["1"], offsets=[1])
    assert cf.ruler(bank, lambda sources, labels: np.eye(2)[1 - labels[0]], [0]).bits_used == 1
    problems = cf.environment(bank, [0], size=12, prompt="{facts}")
    assert {(one["question"], one["answer"]) for one in problems} == {
        ("z0 = w0 ^ 1 = 1", "0"),
        ("z0 = w0 ^ 1 = 0", "1"),
    }


def test_reasoning_gym_takes_the_environment():
    import reasoning_gym

    problems = cf.environment(BANK, seed=9)
    problems.register("three-bits")
    dataset = reasoning_gym.create_dataset("three-bits", size=3, seed=9)
    assert [(one["question"], one["answer"]) for one in dataset] == [
        (problems[i]["question"], problems[i]["answer"]) for i in range(3)
    ]
    entry = dataset[0]
    score = reasoning_gym.get_score_answer_fn(entry["metadata"]["source_dataset"])
    assert [score(reply, entry) for reply in (entry["answer"], f"{entry['answer']} or 0 0 0", None)] == [1, 0, 0]
    with pytest.raises(cf.InputError, match="another name"):
        problems.register("three-bits")


def test_the_environment_command(command, small, small_file, tmp_path):
    out, problems = tmp_path / "problems.jsonl", cf.environment(small, ["a"], size=4, seed=2)
    arguments = ["environment", small_file, "--sources", "a", "--size", 4, "--seed", 2]
    assert "above 1/2" in command(*arguments, "--form", "trl-chat", "--out", out).out
    assert list(map(json.loads, out.read_text().splitlines())) == problems.rows(chat=True)
    assert list(map(json.loads, command(*arguments, "--form", "reasoning-gym").out.splitlines())) == list(problems)
    assert command(*arguments, "--form", "csv").refused("trl-chat")


def test_the_commands_take_a_learned_bank_for_its_fit(command, small, tmp_path):
    cf.learn(small.target.T, small.sources.T, noise=0).save(tmp_path / "learned.json")
    assert "2.00 of the 2 bits" in command("ruler", tmp_path / "learned.json", "--learner", "exact", "--calls", 3).out
    cf.learn([[0]], [[1]]).save(tmp_path / "none.json")
    assert command("environment", tmp_path / "none.json").refused("none.json: no bank was learned")


def test_a_time_limit_leaves_the_best_sources_found_and_their_own_optimum():
    bank = cf.generate("independent", target=32, nuisance=24, sources=256)
    problems = cf.environment(bank, calls=40, size=1, time_limit=0, threads=1)
    assert problems.stopped == "time limit" and len(problems.sources) <= 40
    assert problems.optimum == cf.environment(bank, problems.sources).optimum
