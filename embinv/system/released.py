"""What is needed to open the folders that earlier releases wrote. `measures/migration.py` does that for results."""

# Up to 0.3, `embinv add` copied a bundled system's inverter into the new folder. By its checksum, this names that
# system, into whose space the folder's adapter leads. Such a folder now borrows today's inverter through it.
COPIED_INVERTERS = {
    "87cf0a7e98ed087b2d78f761cbf6e260f4cc336cf13c3f411ea5c237f1cf0d45": "arcface-mini",
    "db846a2102efbf6c9be14973a58425d4b8b497a18c9532989506a378971427be": "arcface-mini",
    "cf1f31739b5949d2ee5bd2c0c1762fdfc7ebf97260b9ba807eadb78bc496deeb": "elasticface-mini",
    "c3d3e3e5e05f5da6599fbf368234062db002d1fe7ced4d805c8918b29fbd1cbc": "elasticface-mini",
    "f0bf9a5da5fe3f1413e3d296f85a0c78b93f93d639e5550a25479ad4a476c9c4": "arcface-mini-2",
    "a2001234c45e1054eb02ac2f756018dd041c6c165e0ce9bc8f760f59d48325f3": "elasticface-mini-2",
}

# 0.2 carried a gender probe over from a bundled system, and began its description so. Such probes can be near chance.
CARRIED_OVER = "Carried over"
