"""Write backup.sql, a database's backup for the walkthroughs. Its 200 people do not exist, and have 3 photos each."""

from pathlib import Path

import numpy as np

import embinv

system = embinv.load()
noise = np.random.RandomState(0).standard_normal((200, system.length))
people = system.embed(system.invert(noise))  # From noise, the inverter draws somebody who does not exist.
photos = np.repeat(people, 3, axis=0) + 0.4 * system.prior.draw(600)
photos /= np.linalg.norm(photos, axis=1, keepdims=True)

lines = ["COPY faces (person, embedding) FROM stdin;"]
for row, embedding in enumerate(photos):
    numbers = ",".join(f"{number:.5f}" for number in embedding)
    lines.append(f"Customer {row // 3 + 1}\t[{numbers}]")
Path("backup.sql").write_text("\n".join([*lines, "\\.\n"]))
