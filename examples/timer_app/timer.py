"""An app that keeps running, and asks once whether it may send telemetry.

Run `hubbub serve hubbub.lock` in this folder, then `python timer.py`. Hubbub sends each week that
ends in the background, so the app does nothing but record.
"""

import sys
from pathlib import Path

import hubbub

PLAN = hubbub.Plan.load(Path(__file__).with_name("hubbub.lock"))
URL = "http://127.0.0.1:8470"


def main() -> None:
    telemetry = hubbub.Client(PLAN, url=URL, consent="opt-in")
    if telemetry.status().should_ask:
        print(PLAN.describe())
        if input("\nSend these statistics? [y/N] ").strip().lower() in ("y", "yes"):
            telemetry.opt_in()
        else:
            telemetry.opt_out()

    print("Type: start MINUTES, sound bell|beep|silent, privacy, or quit.")
    for line in sys.stdin:
        match line.split():
            case ["start", minutes] if minutes.isdecimal():
                telemetry.record("minutes", int(minutes))
                print(f"Pretending to wait {minutes} minutes.")
            case ["sound", "bell" | "beep" | "silent" as sound]:
                telemetry.record("sound", sound)
            case ["privacy"]:
                print(telemetry.status())
            case ["quit"]:
                break
            case _:
                print("That is not a command.")


if __name__ == "__main__":
    main()
