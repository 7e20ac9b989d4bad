name: dial_turn
prompt: turn the dial
horizon: 500
setup: {env: dial-turn}
reward: {success: 1}
metric: success
teacher: {reward: {reward: 1}, tie: 0.5}
shifted:
  setup: {hand_offset: [0.2, 0, 0.1]}
