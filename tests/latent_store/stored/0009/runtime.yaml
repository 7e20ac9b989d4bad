workers: 1
trial: {pairs: 4}
report_episodes: 2
optimizers:
  pgt: {rounds: 1, episodes: 8}
  small: {plugin: lora, rank: 1}
