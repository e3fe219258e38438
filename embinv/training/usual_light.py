"""Teach an inverter which colours are usual in a portrait of each person. It draws those when it is told nothing.

A linear guess makes dark skin far too light, so a small network corrects it. That needs no pictures drawn, and so
learns from many more photos than the rest of the inverter. Crops with a smeared border count too, since those may be
most of a group's photos. What sets them and poorer photos apart is learnt as an offset, and thrown away.
"""

import numpy as np
import torch
from torch import nn

from embinv.training.conditions import Conditions
from embinv.training.loop import DEVICE
from embinv.training.networks import LIGHTS, Inverter
from embinv.training.photos import Photos
from embinv.training.targets import chances

_FAIRLY_CLEAN = 0.5
_MOST_STEPS, _BATCH, _RATE = 2500, 256, 3e-3
_FACES_A_STEP = 10  # A small set gets fewer steps.
_NOISE = 0.6  # on the code, so that the network learns looks and not people


def fit_usual_light(inverter: Inverter, photos: Photos, conditions: Conditions) -> None:
    chosen = photos.is_target | (photos.cleanness > _FAIRLY_CLEAN)
    rows = np.flatnonzero(chosen)
    weights = torch.from_numpy(chances(chosen, photos.people, photos.groups)[rows])
    with torch.no_grad():
        codes = inverter.code(photos.embeddings[rows])
        parts = np.array_split(rows, 1 + len(rows) // _BATCH)
        told = torch.cat([conditions.evenly_lit(photos.faces(part), photos.embeddings[part]) for part in parts])
    flaws = torch.tensor(np.column_stack([~photos.whole, 1 - photos.cleanness])[rows]).to(told)
    offset = nn.Linear(flaws.shape[1], LIGHTS, bias=False).to(DEVICE)
    to_colours = conditions.light.whitening.inverse()

    network = inverter.usual_light.requires_grad_(True)
    optimiser = torch.optim.AdamW([*network.parameters(), *offset.parameters()], _RATE, weight_decay=0.2)
    steps = min(_MOST_STEPS, len(rows) // _FACES_A_STEP)
    for step in range(steps):
        batch = torch.multinomial(weights, _BATCH, replacement=True)
        guess = network(codes[batch] + _NOISE * torch.randn_like(codes[batch])) + offset(flaws[batch])
        ((guess - told[batch]) @ to_colours).square().mean().backward()
        optimiser.param_groups[0]["lr"] = _RATE * (1 - step / steps)
        optimiser.step()
        optimiser.zero_grad()
    network.requires_grad_(False)
