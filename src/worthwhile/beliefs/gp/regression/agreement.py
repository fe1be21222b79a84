"""How each related source's results compare with the truth, in the outcome's own unit."""

import numpy as np

from worthwhile.beliefs.gp.regression.posterior import Processes

SETTINGS, DRAWS = 64, 8  # over the whole space, and from each process
INTERVAL = (0.05, 0.95)


def agreement(processes: Processes, rng: np.random.Generator) -> dict[str, list[float]]:
    """For the first outcome: each related source's correlation with the truth over the space, with
    its 90% interval, and the mean and the standard deviation of its errors.
    """
    settings, found = processes.space.sample(SETTINGS, rng), {}
    for name in processes.related.names if processes.related else ():
        tasks = np.repeat([0, task := processes.task(name)], len(settings))
        latents = processes.draw(np.vstack([settings] * 2), DRAWS, False, rng, tasks).swapaxes(2, 3)
        truths, results = np.split(latents, 2, axis=-1)
        noise = np.sqrt(processes.noise(task))[..., None, None] * rng.normal(size=results.shape)
        true, said = processes.outcomes(truths)[0], processes.outcomes(results + noise, task)[0]
        a, b = (own - own.mean(axis=-1, keepdims=True) for own in (true, said))
        correlations = (a * b).sum(-1) / np.sqrt((a * a).sum(-1) * (b * b).sum(-1) + 1e-300)
        errors = said - true
        figures = errors.mean(), errors.std(axis=-1).mean()
        found[name] = [
            *map(float, (correlations.mean(), *np.quantile(correlations, INTERVAL), *figures))
        ]
    return found
