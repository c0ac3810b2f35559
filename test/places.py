"""Sets of places that are hard for a distance on the globe, as longitudes and latitudes."""

import numpy as np

N = 240


def globe(rng, rows=N):
    return np.c_[rng.uniform(-180, 180, rows), np.degrees(np.arcsin(rng.uniform(-1, 1, rows)))]


def antipodes(rng):
    half = globe(rng, N // 2)
    return np.r_[half, half * [1, -1] + [180, 0] + rng.normal(0, 1e-7, half.shape)]


def poles(rng):
    short_of_pole = rng.choice([0, 1e-13, 1e-6, 0.5], N) * rng.random(N)
    return np.c_[rng.uniform(-180, 180, N), rng.choice([-1, 1], N) * (90 - short_of_pole)]


PLACES = {
    "globe": globe,
    "poles": poles,
    "polar_cap": lambda rng: np.c_[rng.uniform(-180, 180, N), rng.uniform(89.9, 90, N)],
    "antimeridian": lambda rng: np.c_[
        rng.choice([-1, 1], N) * (180 - rng.integers(0, 20, N) * 1e-3), rng.normal(60, 0.02, N)
    ],
    "zero_to_360": lambda rng: np.c_[rng.normal(0, 0.1, N) % 360, rng.normal(0, 0.1, N)],
    "many_turns": lambda rng: np.c_[
        rng.normal(10, 1, N) + 360 * rng.integers(-1e6, 1e6, N), rng.normal(-40, 1, N)
    ],
    "millimetres": lambda rng: rng.normal([13.4, 52.5], 1e-8, (N, 2)),
    "graticule": lambda rng: np.c_[rng.integers(-12, 13, N), rng.integers(-6, 7, N)] * 15.0,
    "antipodes": antipodes,
}
