"""What can be said of TensorFlow Quantum's engines without loading it."""

USUAL_TRAJECTORIES = 1000
TFQ_ADJOINT, TFQ_TRAJECTORIES = TFQ_ENGINES = "tfq-adjoint", "tfq-trajectories"
