# The bundled floor-plan network's second stage: wider windows, and examples from the real mapper.
# Add run.init=FIRST_RUN, and data.source=plans data.path=FOLDER as before.
network: {name: floor_plan}
data: {plan_side: 96, mapped_share: 0.25, mapped_drives: 647, repeats: 3}
loss: {classes: 0.4, room_type: 0.3, error: 0.1}
run: {seed: 1, steps: 3400, batch_size: 24, learning_rate: 0.002, warmup_steps: 30, decay_share: 0.9}
