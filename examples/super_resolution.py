"""Super-resolution (§4.5): one belief about a scene, and two different decisions from it.

A camera is a linear observation of the scene. The posterior mean is the picture with the least
squared error, and is smooth. A posterior sample has a larger error, and is as rough as a scene.
The photograph is danielbuechele's, CC BY 2.0, as scikit-learn ships it.
"""

import numpy as np
from matplotlib.figure import Figure
from scipy.fft import idct
from sklearn.datasets import load_sample_image

from worthwhile.beliefs import LinearGaussian

SIDE, ZOOM, NOISE = 48, 4, 0.01
SHIFTS = [(0, 0), (1, 2), (2, 1), (3, 3)]  # of each shot, in fine pixels

photograph = load_sample_image("china.jpg").mean(axis=2) / 255
scene = photograph[100:292, 100:292].reshape(SIDE, 4, SIDE, 4).mean(axis=(1, 3))

# The weights are cosine waves, whose amplitude in natural scenes falls with their frequency.
waves = idct(np.eye(SIDE), norm="ortho", axis=0)
frequency = np.hypot(*np.indices((SIDE, SIDE))).ravel()
belief = LinearGaussian(0, (2 / (0.2 + frequency)) ** 2, NOISE)

rng, shots = np.random.default_rng(0), []
for shift in SHIFTS:
    pixels = [(np.arange(SIDE) - by) // ZOOM == np.arange(SIDE // ZOOM)[:, None] for by in shift]
    down, across = (own / own.sum(axis=1, keepdims=True) for own in pixels)
    shots.append(rng.normal(down @ scene @ across.T, NOISE))
    belief = belief.update(np.kron(down @ waves, across @ waves), shots[-1].ravel())

pictures = {
    "The scene": scene,
    f"One of {len(shots)} shots": np.kron(shots[0], np.ones((ZOOM, ZOOM))),
    "Posterior mean": waves @ belief.mean.reshape(SIDE, SIDE) @ waves.T,
    "Posterior sample": waves @ belief.sample()[0].reshape(SIDE, SIDE) @ waves.T,
}
errors = {name: np.sqrt(np.mean((shown - scene) ** 2)) for name, shown in pictures.items()}
textures = {name: np.diff(shown).std() for name, shown in pictures.items()}

figure = Figure(figsize=(12, 3.6), layout="constrained")
for axes, name in zip(figure.subplots(1, 4), pictures, strict=True):
    caption = f"error {errors[name]:.3f}, texture {textures[name]:.3f}"
    axes.imshow(pictures[name], cmap="gray", vmin=0, vmax=1)
    axes.set(title=name, xlabel=caption, xticks=[], yticks=[])
    print(f"{name:<18}{caption}")
figure.savefig("super_resolution.png")
print("Wrote super_resolution.png")
