# Row rgbpn2pns+A+S of the paper's Table 1. A is the adversarial loss, and S the scene attribute losses.
network: {name: paper, variant: rgbpn2pns, height: 256, channels: 32}
data: {views: [half], camera_height: [1.4, 1.6], noisy_share: 0, label_shares: [0, 1, 0]}
loss: {classes: 0.4, normals: 0.4, pixels: 0.4, points: 0.001, adversarial: 0.01, room_type: 1, distribution: 0.01}
# The paper's 20 passes over 58,866 panoramas.
run: {steps: 392000, checkpoint_steps: 1000, batch_size: 3, optimizer: adam, learning_rate: 0.0001, warmup_steps: 0, decay_share: 0}
