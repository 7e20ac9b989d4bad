name: sweep_into
prompt: sweep the block into the hole
horizon: 500
setup: {env: sweep-into}
reward: {success: 1}
metric: success
teacher: {reward: {reward: 1}, tie: 0.5}
shifted:
  setup: {hand_offset: [0.2, 0, 0.1]}
