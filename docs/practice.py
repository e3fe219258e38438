"""Write backup.sql, a database's backup for the walkthroughs. Its 200 people do not exist, and have 3 photos each."""

from pathlib import Path

import numpy as np

import embinv

people, changes = np.split(embinv.load().prior.draw(800), [200])
photos = np.repeat(people, 3, axis=0) + 0.6 * changes
photos /= np.linalg.norm(photos, axis=1, keepdims=True)

lines = ["COPY faces (person, embedding) FROM stdin;"]
for row, embedding in enumerate(photos):
    lines.append(f"Customer {row // 3 + 1}\t{embedding.round(5).astype(str).tolist()}".replace("'", ""))
Path("backup.sql").write_text("\n".join([*lines, "\\.\n"]))
