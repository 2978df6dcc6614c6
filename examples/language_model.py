"""Score a small language model as a dialogue policy, with no training.

    pip install torch transformers
    python examples/language_model.py [DIALOGUES] [OUT]

The model reads each observation's prompt, and its reply is the allowed action that it finds most
likely. So no reply is forbidden or unreadable.
"""

import sys

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from dialrl import api

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"

tokenizer = AutoTokenizer.from_pretrained(MODEL)
model = AutoModelForCausalLM.from_pretrained(MODEL, dtype=torch.float32)


def choose(observation):
    """Greedy decoding, kept to the names of the allowed actions."""
    chat = [{"role": "user", "content": observation.text}]
    prompt = tokenizer.apply_chat_template(
        chat, add_generation_prompt=True, return_dict=True, return_tensors="pt"
    )
    start = prompt["input_ids"].shape[1]
    names = [[*tokenizer.encode(name), tokenizer.eos_token_id] for name in observation.legal]

    def allowed(_, tokens):
        said = tokens[start:].tolist()
        return [name[len(said)] for name in names if name[: len(said)] == said]

    reply = model.generate(
        **prompt, do_sample=False, max_new_tokens=20, prefix_allowed_tokens_fn=allowed
    )
    return tokenizer.decode(reply[0, start:], skip_special_tokens=True)


if __name__ == "__main__":
    dialogues = int(sys.argv[1]) if sys.argv[1:] else 24
    out = sys.argv[2] if sys.argv[2:] else None
    result = api.evaluate(policy=choose, name="SmolLM2-135M", dialogues=dialogues, out=out)
    for score in ("success", "reward", "turns"):
        low, high = result["intervals"][score]
        print(f"{score} {result[score]:.2f} [{low:.2f}, {high:.2f}]")
    print(result["replies"], result["failures"])
