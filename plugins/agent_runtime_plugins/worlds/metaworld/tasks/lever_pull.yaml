name: lever_pull
prompt: pull the lever up
horizon: 500
setup: {env: lever-pull}
reward: {success: 1}
metric: success
teacher: {reward: {reward: 1}, tie: 0.5}
shifted:
  setup: {hand_offset: [0.2, 0, 0.1]}
