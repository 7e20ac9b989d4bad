name: box_close
prompt: close the box with its lid
horizon: 500
setup: {env: box-close}
reward: {success: 1}
metric: success
teacher: {reward: {reward: 1}, tie: 0.5}
shifted:
  setup: {hand_offset: [0.2, 0, 0.1]}
