# @package algo
# The paper's baseline is TC-Bot's own recipe, which algo=dqn follows already.
{}
