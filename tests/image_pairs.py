"""Images to fuse."""

from qhw import fusion

BRAIN = fusion.brain_pair()


CROP = [image[100:116, 4:36] for image in BRAIN]


def shared_pair(shared_data, name):
    return [fusion.read_picture(path) for path in sorted((shared_data / "pairs" / name).iterdir())]
