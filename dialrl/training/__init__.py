"""Playing dialogues, the one training loop and the one evaluator."""
