"""The tables of a store. Nothing here or in any query needs more than SQLite 3.34."""

from hubbub_store._formats import FORMAT
from hubbub_store.database import DatabaseSchema

_ENTRIES = (
    "(position INTEGER PRIMARY KEY, stored_at REAL NOT NULL, digest BLOB NOT NULL,"
    " period INTEGER NOT NULL, uploads INTEGER NOT NULL, packed BLOB NOT NULL)"
)
_BY_PLAN = "(digest BLOB NOT NULL, key BLOB NOT NULL, value BLOB NOT NULL, UNIQUE (digest, key))"

SCHEMA = DatabaseSchema(
    application_id=int.from_bytes(b"Hbub"),
    format=FORMAT,
    tables={
        "state": "(revision BLOB NOT NULL, restorer BLOB, restorer_until REAL)",
        "plans": "(number INTEGER PRIMARY KEY, digest BLOB NOT NULL UNIQUE, app TEXT NOT NULL,"
        " lock BLOB NOT NULL)",
        "id_sets": "(number INTEGER PRIMARY KEY AUTOINCREMENT, app TEXT NOT NULL,"
        " period INTEGER NOT NULL, period_end INTEGER NOT NULL, expires INTEGER NOT NULL,"
        " UNIQUE (app, period))",
        "ids": "(id_set INTEGER, fingerprint INTEGER, PRIMARY KEY (id_set, fingerprint))"
        " WITHOUT ROWID",
        "queue": _ENTRIES,
        "aside": _ENTRIES,
        "cells": _BY_PLAN,
        "parcels": _BY_PLAN,
        "frozen": "(app TEXT NOT NULL, key BLOB NOT NULL, value BLOB NOT NULL, UNIQUE (app, key))",
        "rejections": "(day INTEGER, app TEXT, reason TEXT, uploads INTEGER NOT NULL,"
        " PRIMARY KEY (day, app, reason)) WITHOUT ROWID",
        "notes": "(topic TEXT, app TEXT, at REAL NOT NULL, times INTEGER NOT NULL,"
        " text TEXT NOT NULL, PRIMARY KEY (topic, app))",
    },
    fill=lambda db: db.execute("INSERT INTO state (revision) VALUES (randomblob(16))"),
)
