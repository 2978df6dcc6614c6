# @package _global_
# How any corpus is learned from.
algo:
  epsilon_dialogues: 2000 # Su et al. stop exploring sooner when they have demonstrations

demos:
  use: null # pretrain, replay or both; by default all that the agent can take
  pretrain_epochs: ${by_sim:{paper:40,multiwoz:30}} # passes over the training part; the best on the validation part is kept
  pretrain_steps: 50 # the fewest steps in a pass, so that a small corpus is learned too
  pretrain_minibatch: 16 # dialogues in each step of pre-training
  pretrain_learning_rate: ${by_sim:{paper:0.001,multiwoz:0.003}} # Adam's
  # On the policy's weights, beside a cross-entropy of weight 1.
  pretrain_l2_weight: ${by_sim:{paper:0.0005,multiwoz:0.00002}}
  minibatch: ${by_sim:{paper:64,multiwoz:16}} # demonstration dialogues in each RL update
  # A fiftieth of the paper's 10 and 0.01, with which RL barely improves on the teacher.
  weight: ${by_sim:{paper:0.2,multiwoz:0.03}} # lambda_1 of equation 8, on the mean cross-entropy
  l2_weight: ${by_sim:{paper:0.0002,multiwoz:0.0}} # lambda_2, on the policy's weights
  # The share of each label that is spread over all legal actions. An exact copy never explores.
  label_smoothing: ${by_sim:{paper:0.0,tcbot:0.1}}
  limits:
    label_smoothing: float [0, 1); formerly 0.0
    use: one of pretrain, replay, both or null
    pretrain_epochs: int [1, 100000]; if use is not replay
    pretrain_steps: int [1, 10000]; if use is not replay
    pretrain_minibatch: int [1, 4096]; if use is not replay
    pretrain_learning_rate: float (0, inf); if use is not replay
    pretrain_l2_weight: float [0, inf); if use is not replay
    minibatch: int [1, 4096]; if use is not pretrain
    weight: float [0, inf); if use is not pretrain
    l2_weight: float [0, inf); if use is not pretrain
