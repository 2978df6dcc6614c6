defaults: [policy, _self_]

store: talks.db # the SQLite file of dialogues and ratings; an existing one is added to
host: 127.0.0.1 # any address that other machines can reach needs a token
port: 8000 # 0 takes a free one
token: null # that every call must bring; by default $DIALRL_TOKEN, which `ps` does not show
explore: 0.0 # the share of turns on which a policy tries a random action, to learn from
cards: false # give each user a goal from the simulator, as a task card
max_turns: 50 # after which a dialogue ends
rate: null # requests a second from one address; by default 2000 on loopback and 50 elsewhere

limits:
  store: path
  host: text
  port: int [0, 65535]
  token: text or null
  explore: float [0, 1]
  cards: bool
  max_turns: int [1, 200]
  rate: float [1, 1000000] or null
