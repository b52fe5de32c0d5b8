# The sketch-aware paper's network and recipe: 250 epochs of NYU's 795 frames are about 50,000 steps.
# It downloads a ResNet-50. network.second_input=tsdf works from depth alone, with no download.
network: {name: sketch}
data: {views: [photograph], camera_height: [1.4, 1.6], noisy_share: 0, label_shares: [1, 0, 0], volume_side: 60}
run:
  {steps: 50000, batch_size: 4, optimizer: sgd, learning_rate: 0.1, weight_decay: 0.0005, warmup_steps: 0,
   decay_share: 1, decay_power: 0.9}
