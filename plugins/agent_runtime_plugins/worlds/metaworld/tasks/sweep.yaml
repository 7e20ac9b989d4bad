name: sweep
prompt: sweep the block off the table
horizon: 500
setup: {env: sweep}
reward: {success: 1}
metric: success
teacher: {reward: {reward: 1}, tie: 0.5}
shifted:
  setup: {hand_offset: [0.2, 0, 0.1]}
