# The bundled floor-plan network's first stage. Add data.source=plans data.path=FOLDER for real floor plans.
network: {name: floor_plan}
data: {plan_side: 64, repeats: 3}
loss: {classes: 0.4, room_type: 0.3, error: 0.1}
run: {steps: 5300, batch_size: 32, learning_rate: 0.003, decay_share: 0.1}
