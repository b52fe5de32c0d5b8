# How the bundled panorama weights were fine-tuned, on one core. Add data.library and data.plans.
data:
  views: [half, half, half, half, half, half, half, half, one_frame, one_frame, one_frame, pan, pan, pan, motion, motion,
    motion, hand_held, hand_held, hand_held, all_round, all_round, random, rgbpano, rgbpano+1]
  label_shares: [0.6, 0.2, 0.2]
  noisy_share: 0.65
  house_views: 60
  house_pool: 24
loss: {seen: 3.0}
run: {init: bundled, seed: 2, steps: 2100, learning_rate: 0.003, decay_share: 0.5}
