# The colour labeller's head. Add data.path=PHOTOGRAPHS, and data.furniture=FOLDER for modelled furniture.
network: {name: color}
data: {source: photographs, generated_share: 0.35}
loss: {things: 1.3}
run: {steps: 800, batch_size: 12, checkpoint_steps: 200, learning_rate: 0.003, weight_decay: 0.1, decay_share: 0.8}
