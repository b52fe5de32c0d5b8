# The bundled completion network.
network: {name: columns}
data:
  views: [pan, pan, pan, pan, motion, motion, motion, photograph, photograph, photograph, one_frame]
  camera_height: [0.3, 1.7]
  noisy_share: 0.35
  label_shares: [0.65, 0.15, 0.2]
  repeats: 3
loss: {classes: 1.0, sketch: 0.5}
run: {steps: 6000, batch_size: 12, learning_rate: 0.003, decay_share: 0.6}
