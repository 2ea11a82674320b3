"""Every size past which qhw refuses a job, before it allocates for it. docs/limits.md lists them."""

FILE_BYTES = 64 * 2**20
"""A device, circuit, study or CSV file."""

DATA_BYTES = 2 * 2**30
"""A set of training images or a saved model, unpacked."""

AUTOENCODER_PIXELS = 256 * 256
"""Pixels of an image of a `LatentQCGAN`, whose networks are dense."""

DEVICE_QUBITS = 5_000
"""Qubits of a device, and qubits or bits of a circuit's file."""

GATES = 2_000_000
"""Gates in a circuit, after composite gates and OpenQASM's definitions are expanded."""

UNROLLED_TOKENS = 50_000_000
"""Tokens of OpenQASM that loops, subroutines, gate definitions and includes go through in all."""

ANGLE_TERMS = 100_000
"""Numbers, symbols and operations in one symbolic angle of an OpenQASM file, written out."""

MATRIX_GATE_QUBITS = 8
"""Width of a gate that is given only as a matrix."""

STATE_BITS = 28
"""Qubits in the light cone of a state vector or a trajectory. A density matrix takes two of these
for each qubit that is active at once."""

TRANSFER_QUBITS = 11
"""Qubits in the light cone of a job on the transfer engine. The batched engine takes twice that."""

DATA_TEMPLATES = 1024
"""Arrangements of gates on several qubits among the circuits that one Keras layer takes as data."""

WORKSPACE_BYTES = 4 * 2**30
"""What one thread of those two engines keeps for a gradient."""

PAULI_BRANCHES = 2**31
"""Branches that Pauli propagation follows for a row, or for rows that share their strings. It then
reports the error that is left. A thread's strings also stay within `WORKSPACE_BYTES`."""

PAULI_PAIRS = 2**17
"""Pairs of strings within observables whose shot noise comes from Pauli propagation."""

BOND_DIMENSION = 256
"""A bond of a matrix-product state. Only a run shows it, so a trial shot finds most such jobs first."""

CHAIN_QUBITS = 1_000
"""Qubits in the light cone of a matrix-product state."""

JOB_SECONDS = 21_600
"""The estimated time of one call that simulates, on two cores."""

JOB_BYTES = 16 * 2**30
"""The estimated memory of one call that simulates."""

RESULT_VALUES = 2**28
"""Numbers in one returned array. A kernel matrix therefore has at most 16,384 rows."""

SHOTS = 10**9
"""Shots of one circuit."""

INSTANCES = 10_000
"""Random instances of one circuit, in twirling or error cancellation."""

EXPORTED_PARTS = 250_000
"""Jobs into which an export is split, and its files where each row needs its own."""

NOISE_FACTOR = 25
"""By how much extrapolation may amplify the noise."""

LAYER_PROBABILITY_QUBITS = 12
"""Qubits for which a Keras layer gives all probabilities, or shots."""

NOISY_KERNEL_QUBITS = 12
"""Qubits of an exact noisy kernel; a wider one is an average of trajectories."""

FIT_QUBITS = 8
"""Qubits in the light cone of one result that a device is fitted to."""

TABLE_CELLS = 20_000_000
"""Rows times columns of a table."""

PIXELS = 2**26
"""Pixels of an image."""

SUPERPOSED_PIXELS = 2**12
"""Pixels of an image that the superposed form of the fusion circuit loads by gates."""

STUDY_CELLS = 100_000
"""Cells of a study."""

CONDITION_BITS = 10
"""The bits that one sympy condition may read, unless it compares a key with a number."""
