"""The cost of sealing and of verifying one msweb upload, in opens of one HPKE envelope."""

import secrets
import statistics
import time
from dataclasses import replace

import msgpack

from benchmarks import real_files
from benchmarks.table import Table
from hubbub import seal
from hubbub.core.secure import envelope, verify
from hubbub.core.secure.trust import Partner, Secure
from hubbub_analysis.planner import make_plan

CAP, UPLOADS = 12, 1000
TARGETS = {"Sealing": 70, "Verifying, on the maker's server": 15, "Verifying, on the partner": 15}


def main():
    private_key, verify_key = envelope.new_private_key(), secrets.token_bytes(32)
    partner = Partner("Partner", "https://partner.example.org", envelope.public_key(private_key))
    schema, devices = real_files.load("msweb", epsilon=1.0)
    capped = replace(schema.metrics[0], keys=schema.metrics[0].keys | {"max_items": CAP})
    plan = make_plan(replace(schema, secure=Secure(partner, 1e-6, None, ()), metrics=(capped,)))
    seconds = {name: [] for name in ("Opening", *TARGETS)}

    def timed(name, work, *arguments):
        began = time.perf_counter()
        result = work(*arguments)
        seconds[name].append(time.perf_counter() - began)
        return result

    def maker(upload):
        fields = msgpack.unpackb(upload, strict_map_key=False)
        *_, upload_id, start, segments, reports, marks, sealed = fields
        header = verify.Header(upload_id, start, segments, marks)
        return verify.maker_share(plan, verify_key, header, reports, sealed)[0]

    def partners_part(request):
        seeds = verify.partner_share(
            plan, verify_key, private_key, verify.read_request(plan, request)
        )
        return verify.partner_output(plan, 0, seeds[0])

    # The baseline runs warm, which is its best, and in turn with the rest, under the same load.
    closed = envelope.close_envelope(bytes(64), partner.public_key, b"")
    for held in devices[:UPLOADS]:
        for _ in range(3):
            timed("Opening", envelope.open_envelope, closed, private_key, b"")
        upload = timed("Sealing", seal, plan, held)
        request = timed("Verifying, on the maker's server", maker, upload)
        timed("Verifying, on the partner", partners_part, request)
    opening = statistics.median(seconds["Opening"])
    table = Table(
        f"An upload of {len(upload):,} bytes. One HPKE open takes {1e6 * opening:.0f} microseconds",
        ["Work", "Milliseconds", "HPKE opens", "Target"],
    )
    for name, target in TARGETS.items():
        took = statistics.median(seconds[name])
        opens = took / opening
        table.row(name, f"{1e3 * took:.2f}", f"{opens:.1f}", target, met=opens <= target)
    return table.met


if __name__ == "__main__":
    raise SystemExit(not main())
