"""Every size past which qhw refuses a job, before it allocates for it."""

FILE_BYTES = 64 * 2**20
"""A device, circuit or study file."""

DATA_BYTES = 2 * 2**30
"""A set of training images, a table or a saved model, unpacked."""

DEVICE_QUBITS = 5_000

GATES = 2_000_000
"""Gates in a circuit, after composite gates are expanded."""

MATRIX_GATE_QUBITS = 8
"""Width of a gate that is given only as a matrix."""

STATE_BITS = 28
"""log2 of the amplitudes qsim holds at once (2 GiB): one bit a qubit in a state vector, two in a
density matrix."""

TRANSFER_QUBITS = 11
"""Qubits in the light cone of a job on the Pauli-transfer engine."""

WORKSPACE_BYTES = 4 * 2**30
"""What one thread of that engine keeps for a gradient."""

RESULT_VALUES = 2**28
"""Numbers in one returned array."""

SHOTS = 10**9

LAYER_PROBABILITY_QUBITS = 12
"""Qubits for which a Keras layer gives all probabilities."""

NOISY_KERNEL_QUBITS = 12
"""Qubits of an exact noisy kernel; a wider one is an average of trajectories."""

TABLE_CELLS = 20_000_000

PIXELS = 2**26

SUPERPOSED_PIXELS = 2**12
"""Of an image that the superposed form of the fusion circuit loads by gates."""

STUDY_CELLS = 100_000
