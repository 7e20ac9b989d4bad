name: button_press_topdown
prompt: press the button from above
horizon: 500
setup: {env: button-press-topdown}
reward: {success: 1}
metric: success
teacher: {reward: {reward: 1}, tie: 0.5}
shifted:
  setup: {hand_offset: [0.2, 0, 0.1]}
