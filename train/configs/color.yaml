# The colour labeller's head. Add data.path=PHOTOGRAPHS, and data.furniture=FOLDER for modelled furniture.
network: {name: color}
data: {source: photographs, generated_share: 0.33}
loss: {things: 1.3}
run: {steps: 500, batch_size: 10, learning_rate: 0.004, weight_decay: 0.1, warmup_steps: 20, decay_share: 0.8}
