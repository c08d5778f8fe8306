"""Shows answers: the query API, the web pages, snapshots and digests.

Other packages use `app` to serve, and `csv_export`, `digits` and `wording` to print an answer.
All of these go by an answer's shape, and none by a metric's type.
"""
