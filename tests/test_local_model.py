import contextvars
import pickle
import queue
import threading
import weakref

import pytest
import spaces
import tiny
import torch
from helpers import DENSE_GRANITE, SMALLEST
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer

import cot_core
from cot_core import ModelError
from cot_core.models import hub
from cot_core.models.cache import ReplyCache
from cot_core.models.local import engines, hardware
from cot_core.models.local.jobs import Job, Vocabulary
from cot_core.models.local.model import LocalModel
from cot_core.models.local.packed import _PLAIN_ATTENTION
from cot_core.models.local.rotation import rotate
from cot_core.models.local.zero_gpu import ZeroGpuModel
from cot_core.models.protocol import Partial, Reply, Request
from cot_core.models.queue import RequestQueue
from cot_core.models.runner import last, run
from cot_core.models.stored import StoredModel
from cot_core.models.vision.encoding import Encoded

PREFIX = "".join(f"Q: What is {n} plus {n + 1}?\nA: {n} + {n + 1} = {2 * n + 1}.\n\n" for n in range(8))
PROMPTS = [f"{PREFIX}Q: What is 20 plus 3?\nA:", f"{PREFIX}Q: Name a red fruit.\nA:", "Once upon a time", PREFIX]


@pytest.fixture(scope="module")
def model():
    return LocalModel(SMALLEST)


def plain_generate(folder, prompts, tokens):
    network = AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
    tokenizer = AutoTokenizer.from_pretrained(folder)
    for prompt in prompts:
        ids = tokenizer(prompt, return_tensors="pt")
        made = network.generate(**ids, max_new_tokens=tokens, do_sample=False)
        yield tokenizer.decode(made[0, ids.input_ids.shape[1] :], skip_special_tokens=True)


def events_of(model, request):
    events = queue.Queue()
    model.submit(request, events.put, threading.Event())
    seen = [events.get(timeout=300)]
    while not isinstance(seen[-1], Reply):
        seen.append(events.get(timeout=300))
    return seen


def join_workers():
    for thread in threading.enumerate():
        if thread.name == "local-model":
            thread.join()


def test_batched_text_is_what_transformers_writes_one_at_a_time(model):
    expected = tuple(plain_generate(hub.fetch(SMALLEST, print), PROMPTS, 10))
    assert cot_core.generate(PROMPTS, model, max_tokens=10).outputs == expected
    # Now every prompt's beginning is borrowed from a finished row.
    assert cot_core.generate(PROMPTS, model, max_tokens=10).outputs == expected


@pytest.mark.parametrize("architecture", [*sorted(_PLAIN_ATTENTION), "gpt2"])
def test_each_architecture_matches_transformers(tmp_path, monkeypatch, architecture):
    monkeypatch.setenv("COT_LAB_PRECISION", "full")
    tokenizer = AutoTokenizer.from_pretrained(hub.fetch(SMALLEST, print))
    sizes = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 4, "num_attention_heads": 4}
    tokens = {"vocab_size": len(tokenizer), "bos_token_id": 1, "eos_token_id": 2, "pad_token_id": 2}
    if architecture == "granitemoehybrid":
        sizes |= DENSE_GRANITE | {"mamba_n_heads": 4}
    config = AutoConfig.for_model(
        architecture, **sizes, **tokens, num_key_value_heads=2, sliding_window=None, initializer_range=0.5
    )
    torch.manual_seed(0)
    AutoModelForCausalLM.from_config(config).save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    made = cot_core.generate(PROMPTS, LocalModel(str(tmp_path)), max_tokens=6)
    assert made.outputs == tuple(plain_generate(tmp_path, PROMPTS, 6))


def test_rows_share_one_copy_of_their_prefix_and_stay_within_their_memory(model, monkeypatch):
    prompts = [f"{PREFIX}Q: Count from {n} to 90.\nA: {n}, {n + 1}," for n in range(6)]
    expected = cot_core.generate(prompts, model, max_tokens=14).outputs
    join_workers()
    engine, seen = model._engine, []
    per_token, read = engine._network.bytes_per_token, engine._network.read

    def watched(work):
        seen.append((len(work), engines.bytes_of([*engine._active.values(), *engine._finished]) / per_token))
        return read(work)

    engine._finished.clear()
    monkeypatch.setattr(engines, "_SPARE_TOKENS", 4)
    monkeypatch.setattr(engine, "_budget", 380 * per_token)  # two copies of the prefix would not fit
    monkeypatch.setattr(engine._network, "read", watched)
    assert cot_core.generate(prompts, model, max_tokens=14).outputs == expected
    assert max(rows for rows, _ in seen) >= 3
    assert max(tokens for _, tokens in seen) <= 380 + 14


def test_a_sample_depends_on_its_name_and_not_on_its_batch(model):
    def sampled(*names):
        def one(name):
            return (yield Request("Once upon a time,", 8, temperature=1.0, sample=name)).text

        return last(run(map(one, names), model)).results

    together = sampled("a", "b", "c", "d")
    assert len(set(together.values())) > 2
    assert sampled("c")[0] == together[2]


def test_zero_gpu_turns_give_the_same_text_through_pickles(model):
    turns = []

    def lend(duration):
        def wrap(work):
            def in_a_worker(requests):
                turns.append(visitor.get())
                yield from (pickle.loads(pickle.dumps(found)) for found in work(pickle.loads(pickle.dumps(requests))))

            return spaces.GPU(duration=duration)(in_a_worker)

        return wrap

    visitor = contextvars.ContextVar("visitor")
    visitor.set("whose quota")
    made = cot_core.generate(PROMPTS[1:3], ZeroGpuModel(SMALLEST, lend, "cpu"), max_tokens=4)
    assert made.outputs == cot_core.generate(PROMPTS[1:3], model, max_tokens=4).outputs
    assert set(turns) == {"whose quota"}


def test_turns_go_through_the_chat_template(model):
    turns = (("system", "Be brief."), ("user", "What is the capital of France?"))
    tokenizer = AutoTokenizer.from_pretrained(hub.fetch(SMALLEST, print))
    request = Request("not this", 8, turns=turns)
    rendered = tokenizer.apply_chat_template(request.messages, add_generation_prompt=True, tokenize=False)
    reply, plain = (events_of(model, asked)[-1] for asked in (request, Request(rendered, 8)))
    assert (reply.text, reply.prompt_tokens, "Paris" in reply.text) == (plain.text, plain.prompt_tokens, True)


@pytest.mark.parametrize(("template", "opening"), [("", "<think>"), ("<think>\n", "")])
def test_a_stop_string_passes_over_a_local_models_thinking(template, opening):
    tokenizer, heard = AutoTokenizer.from_pretrained(hub.fetch(SMALLEST, print)), []
    waiting = RequestQueue()
    waiting.join(Request("", 99, ("\nQ:",), turns=(("user", "Hi"),)), heard.append, threading.Event())
    job = Job(
        waiting.take(),
        waiting,
        Vocabulary("m", tokenizer, frozenset(), 999),
        Encoded(tokenizer.encode(f"Hi\n{template}")),
    )
    assert any(map(job.accept, tokenizer.encode(f"{opening}Say\nQ: so</think>\n3.\nQ: Next?")))
    assert heard[-1].text == "<think>Say\nQ: so</think>\n3."


def test_text_streams_and_ends_at_a_stop_string_or_the_limit(model):
    *partials, reply = events_of(model, Request(PROMPTS[0], 40, ("\nQ:",)))
    assert (reply.finish, "Q:" in reply.text, reply.text.startswith(" 20 + 3")) == ("stop", False, True)
    assert sum(isinstance(event, Partial) for event in partials) == reply.output_tokens - 1
    assert events_of(model, Request(PROMPTS[0], 2))[-1].finish == "length"


def test_a_prompt_that_does_not_fit_is_refused_and_not_cut(model):
    assert "holds 8,192" in events_of(model, Request("word " * 9000, 10))[-1].error


def test_a_long_run_neither_starves_another_nor_outlives_its_stop(model):
    long_run, finished = threading.Event(), []
    for number in range(200):
        request = Request(f"Count on: {number}, {number + 1},", 8)
        model.submit(request, lambda event: isinstance(event, Reply) and finished.append(event), long_run)
    events_of(model, Request("The sky is", 2))
    long_run.set()
    join_workers()
    assert len(finished) < 100


def test_loading_another_model_frees_an_idle_one(model, tmp_path):
    tiny.t5(tmp_path)
    events_of(model, Request("Hi", 1))
    join_workers()
    weights = weakref.ref(model._engine)
    events_of(LocalModel(str(tmp_path)), Request("Hi", 1))
    assert weights() is None


def test_a_replaced_layers_weight_is_freed_while_the_others_are_still_read():
    network = torch.nn.Sequential(torch.nn.Linear(2, 2), torch.nn.Linear(2, 2))
    weight_of, replaced = hardware.weights_from(None, network), weakref.ref(network[0].weight)
    network[0] = torch.nn.Identity()
    assert replaced() is None
    assert torch.equal(weight_of(network[1]), network[1].weight)


def test_a_folder_that_is_no_model(tmp_path):
    with pytest.raises(ModelError, match="Cannot load"):
        cot_core.generate(["Hi"], cot_core.open_model(str(tmp_path)))
    with pytest.raises(ModelError, match="neither a folder nor a hub name"):
        cot_core.generate(["Hi"], cot_core.open_model(str(tmp_path / "missing")))


def test_changed_weights_change_the_fingerprint(tmp_path):
    before = LocalModel(str(tmp_path)).fingerprint()
    (tmp_path / "model.safetensors").write_text("new")
    assert LocalModel(str(tmp_path)).fingerprint() != before


def test_a_column_streams_before_the_other_columns_rationales_are_read(model):
    heard = []

    def one(prompt):
        return (yield Request(prompt, 2))

    def with_rationales():
        return (yield [one(f"Rationale {n}: " + f"word{n} " * 20) for n in range(8)])

    class Overheard:
        name = model.name

        def submit(self, request, listen, cancelled):
            model.submit(request, lambda event: (heard.append((request.watched, event)), listen(event)), cancelled)

    last(run([with_rationales(), one("A long prompt with demonstrations. " * 30)], Overheard()))
    assert next(watched for watched, event in heard if isinstance(event, Partial) and event.text)


def test_a_cached_reply_needs_no_model_and_one_of_an_earlier_engine_says_so(model, tmp_path):
    cache, request = ReplyCache(tmp_path / "replies.sqlite"), Request("Once upon a time", 2)
    live = events_of(StoredModel(model, cache), request)[-1]
    cache.put(model.fingerprint(), earlier := Request("Earlier", 2), Reply("old", "stop", model.name))
    fresh = LocalModel(SMALLEST)
    found = [events_of(StoredModel(fresh, cache), asked)[-1] for asked in (request, earlier)]
    assert [(reply.text, reply.engine) for reply in found] == [(live.text, "torch"), ("old", "an earlier engine")]
    assert fresh._engine is None


@pytest.mark.parametrize("width", [64, 576, 960, 2048])
def test_the_rotation_keeps_products_and_spreads_a_huge_value_past_its_block(width):
    torch.manual_seed(0)
    inputs, weights, spike = torch.randn(3, width), torch.randn(5, width), torch.eye(width)[:1]
    torch.testing.assert_close(rotate(inputs) @ rotate(weights).T, inputs @ weights.T, atol=1e-3, rtol=0)
    assert rotate(spike).abs().max() < 1.5 * min(width, 1024) ** -0.5
