# Adapts the bundled weights to one's own recording. Give data.path.
# Generated rooms are mixed in, or the network would forget its classes and every other building.
data: {source: recording, generated_share: 0.6}
run: {init: bundled, steps: 300, batch_size: 32, learning_rate: 0.0005, warmup_steps: 20, decay_share: 0.8}
